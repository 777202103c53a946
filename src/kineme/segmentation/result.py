"""What a segmenter says about one recording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kineme.recording import Recording

LEVELS = ("activity", "unit")


class Labels(NamedTuple):
    """Those of one unbroken stretch, for each of its frames."""

    units: np.ndarray
    activities: np.ndarray
    starts: np.ndarray
    confidence: np.ndarray | float = np.nan
    tempos: np.ndarray | float = 1.0
    novelty: np.ndarray | float = np.nan


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every frame of a recording, -1 where it has no data or its class was dropped.

    Attributes
    ----------
    units, activities : (T,) classes at the two levels; each unit lies inside one activity
    confidence : (T,) from 0 to 1, higher where the activity is more likely to be right
    starts, ends : each unit's first frame and the one after its last, so repeats stay apart
    tempos : each unit's speed, as a multiple of its class's usual one
    novelty : how badly each unit is explained, where 1 is worse than nearly all of training
    name, fps, times : those of the recording
    names : for "unit" and "activity", the name of each class that has been given one
    """

    units: np.ndarray = field(repr=False)
    activities: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    starts: np.ndarray = field(repr=False)
    ends: np.ndarray = field(repr=False)
    tempos: np.ndarray = field(repr=False)
    novelty: np.ndarray = field(repr=False)
    name: str
    fps: float | None
    times: np.ndarray | None = field(default=None, repr=False)
    names: Mapping[str, Mapping[int, str]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, recording: Recording, ticks: np.ndarray, parts: Sequence[tuple[slice, Labels]]
    ) -> Self:
        """From the labels of its stretches, on a clock where its frames are at `ticks`."""

        def joined(name: str, fill: float) -> np.ndarray:
            values = np.full(ticks[-1] + 1, fill)
            for span, part in parts:
                values[span] = getattr(part, name)
            return values[ticks]

        units, opens = joined("units", -1), np.zeros(ticks[-1] + 1, bool)
        for span, part in parts:
            opens[span.start + part.starts] = True
        starts = np.flatnonzero(np.diff(opens.cumsum()[ticks], prepend=0) * (units >= 0))
        gaps = np.flatnonzero(np.diff(units < 0, prepend=False) & (units < 0))
        edges = np.union1d(starts, np.append(gaps, len(units)))
        return cls(
            units,
            joined("activities", -1),
            joined("confidence", 0.0),
            starts,
            edges[edges.searchsorted(starts, "right")],
            joined("tempos", 1.0)[starts],
            joined("novelty", np.nan)[starts],
            recording.name,
            recording.fps,
            recording.times,
        )

    def __len__(self) -> int:
        return len(self.units)

    def classes(self, level: str) -> np.ndarray:
        return self.units if level == "unit" else self.activities

    def spelled(self, level: str, number: int) -> str:
        """A class's name, or else its number."""
        names = self.names.get(level, {})
        return names.get(number) or (
            f"unnamed {number}" if str(number) in names.values() else str(number)
        )

    def seconds(self, frames: np.ndarray) -> np.ndarray:
        """When these frames begin; NaN if the frame rate is unknown."""
        return frames / (self.fps or np.nan) if self.times is None else self.times[frames]

    def _spans(self, starts: np.ndarray, ends: np.ndarray) -> dict[str, Any]:
        fps = self.fps or np.nan
        return {
            "recording": self.name,
            "start_frame": starts,
            "end_frame": ends,
            "start_s": self.seconds(starts),
            "end_s": ends / fps if self.times is None else self.times[ends - 1] + 1 / fps,
        }

    def _shown(self, level: str, classes: np.ndarray) -> Any:
        if not self.names.get(level):
            return classes
        spelled = [self.spelled(level, i) for i in range(classes.max(initial=0) + 1)]
        return pd.array(np.array([*spelled, None], object)[classes], "str")

    def to_frame(self, details: bool = False) -> pd.DataFrame:
        """One row per unit, as in segments.csv; `details` adds tempo, novelty and confidence."""
        columns = self._spans(self.starts, self.ends)
        columns["unit"] = self._shown("unit", self.units[self.starts])
        columns["activity"] = self._shown("activity", self.activities[self.starts])
        if details:
            confidence = self.confidence[(self.starts + self.ends) // 2]
            columns |= {"tempo": self.tempos, "novelty": self.novelty, "confidence": confidence}
        return pd.DataFrame(columns)

    def stretches(self, level: str) -> pd.DataFrame:
        """One row, with its `label`, for each "unit" or for each bout of an "activity"."""
        classes = self.classes(level)[self.starts]
        opens = np.ones(len(classes), bool)
        if level != "unit":
            opens[1:] = (classes[1:] != classes[:-1]) | (self.starts[1:] != self.ends[:-1])
        columns = self._spans(self.starts[opens], self.ends[np.roll(opens, -1)])
        table = pd.DataFrame({**columns, "label": self._shown(level, classes[opens])})
        return table[classes[opens] >= 0].reset_index(drop=True)

    def per_frame(self, rows: slice = slice(None)) -> pd.DataFrame:
        """One row per frame."""
        frames = np.arange(*rows.indices(len(self)))
        return pd.DataFrame(
            {
                "recording": self.name,
                "frame": frames,
                "time_s": self.seconds(frames),
                "unit": self._shown("unit", self.units[rows]),
                "activity": self._shown("activity", self.activities[rows]),
                "confidence": self.confidence[rows],
            }
        )
