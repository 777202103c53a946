"""The labelled suites, and the protocol: which recordings are fitted together."""

from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RESULTS = Path(__file__).resolve().parent / "results"
REFERENCE = {
    "exercise-57ch": 0.443,
    "exercise-12ch": 0.350,
    "cmu86-4ch": 0.125,
    "cmu86-42ch": 0.197,
    "weizmann-464px": 0.279,
    "actrectut-24ch": 0.126,
    "watch-6ch": 0.476,
    "phone-3ch": 0.492,
    "sports-45ch": 0.474,
}
"""The least error of any peer that is told nothing, each at its best of up to three settings."""
SUITES = tuple(REFERENCE)
WEARABLES = SUITES[6:]
FITTED_ALONE = SUITES[2:6]
SET_ASIDE = {
    "cmu86-4ch": ("86_08", "86_09", "86_10", "86_11"),
    "cmu86-42ch": ("86_05", "86_06"),
    "weizmann-464px": ("ido", "ira"),
    "mice-27ch": ("young_8296",),
    "pickplace-33ch": ("person1_run5", "person1_run6", "person2_run5", "person2_run6"),
    "watch-6ch": ("person05",),
    "phone-3ch": ("person07", "person08"),
    "sports-45ch": ("person4",),
}
"""The beginnings of the names of the recordings on which no setting was chosen."""


class Job(NamedTuple):
    """What one fit sees, and the labels that it is scored on."""

    frames: list[np.ndarray]
    labels: list[np.ndarray]
    fps: float
    names: list[str]
    channels: tuple[str, ...]

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate(self.labels)

    @property
    def people(self) -> np.ndarray:
        """Who each recording shows."""
        return np.array([name.split("_")[0] for name in self.names])

    def recordings(self) -> list:
        from kineme import Recording  # the peers' environment does not have it

        pairs = zip(self.frames, self.names, strict=True)
        return [Recording(frames, self.fps, self.channels, name) for frames, name in pairs]

    def only(self, chosen) -> "Job":
        """Some of its recordings, given whether each is chosen."""
        kept = {
            field: list(compress(getattr(self, field), chosen))
            for field in ("frames", "labels", "names")
        }
        return self._replace(**kept)

    def set_aside(self, suite: str) -> np.ndarray:
        """(T,) whether each frame is of a recording that was set aside."""
        aside = [name.startswith(SET_ASIDE.get(suite, ())) for name in self.names]
        return np.repeat(aside, [len(x) for x in self.labels])


def job(files: list[Path]) -> Job:
    """A frame that is not scored has the label ""."""
    loaded = [dict(np.load(file)) for file in files]
    return Job(
        frames=[x["frames"] for x in loaded],
        labels=[x["labels"].astype(str) for x in loaded],
        fps=float(loaded[0]["fps"]),
        names=[file.stem for file in files],
        channels=tuple(map(str, loaded[0].get("channels", ()))),
    )


def files(suite: str, pattern: str = "*") -> list[Path]:
    found = sorted((DATA / "segmentation" / suite).glob(f"{pattern}.npz"))
    if not found:
        raise SystemExit(f"{suite} is not in {DATA}; see docs/benchmarks.md")
    return found


def jobs(suite: str) -> list[Job]:
    if suite in FITTED_ALONE:
        return [job([file]) for file in files(suite)]
    return [job(files(suite))]


def error(truth: np.ndarray, found: np.ndarray, rows: np.ndarray | None = None) -> float:
    """The Hamming error of the scored frames, or of some `rows` of them under the same matching."""
    from kineme.metrics import matched

    scored = truth != ""
    wrong = ~matched(truth[scored], found[scored])
    wrong = wrong if rows is None else wrong[rows[scored]]
    return float(wrong.mean()) if len(wrong) else np.nan


def joined(found: list, level: str = "activity") -> np.ndarray:
    """The classes of some segmentations, end to end."""
    return np.concatenate([x.classes(level) for x in found])
