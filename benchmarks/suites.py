"""The labelled suites, and the protocol: which recordings are fitted together."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RESULTS = Path(__file__).resolve().parent / "results"
SUITES = (
    "exercise-57ch",
    "exercise-12ch",
    "cmu86-4ch",
    "cmu86-42ch",
    "weizmann-464px",
    "actrectut-24ch",
)
REFERENCE = dict(zip(SUITES, (0.443, 0.350, 0.125, 0.197, 0.279, 0.126), strict=True))
"""The least error of any peer that is told nothing, each at its best of up to three settings."""


class Job(NamedTuple):
    """What one fit sees, and the labels that it is scored on."""

    frames: list[np.ndarray]
    labels: list[np.ndarray]
    fps: float

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate(self.labels)


def job(files: list[Path]) -> Job:
    loaded = [dict(np.load(file)) for file in files]
    return Job(
        [x["frames"] for x in loaded], [x["labels"] for x in loaded], float(loaded[0]["fps"])
    )


def files(suite: str, pattern: str = "*") -> list[Path]:
    found = sorted((DATA / "segmentation" / suite).glob(f"{pattern}.npz"))
    if not found:
        raise SystemExit(f"{suite} is not in {DATA}; see docs/benchmarks.md")
    return found


def jobs(suite: str) -> list[Job]:
    if suite.startswith("exercise"):
        return [job(files(suite))]
    return [job([file]) for file in files(suite)]
