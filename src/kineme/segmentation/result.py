"""What a segmenter says about one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kineme.recording import Recording


class Labels(NamedTuple):
    """Those of one unbroken stretch."""

    units: np.ndarray
    activities: np.ndarray
    starts: np.ndarray
    confidence: np.ndarray | float = np.nan


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every frame of a recording, -1 where it has no data.

    Attributes
    ----------
    units, activities : (T,) classes at the two levels; each unit lies inside one activity
    starts : the first frame of each unit, which keeps repeats of one class apart
    confidence : (T,) from 0 to 1, higher where the activity is more likely to be right
    name, fps, times : those of the recording
    """

    units: np.ndarray = field(repr=False)
    activities: np.ndarray = field(repr=False)
    starts: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    name: str
    fps: float | None
    times: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, recording: Recording, ticks: np.ndarray, parts: Sequence[tuple[slice, Labels]]
    ) -> Self:
        """From the labels of its stretches, on a clock where its frames are at `ticks`."""
        size = ticks[-1] + 1
        units, activities, confidence = np.full(size, -1), np.full(size, -1), np.zeros(size)
        opens = np.zeros(size, bool)
        for span, part in parts:
            units[span], activities[span], confidence[span] = (
                part.units,
                part.activities,
                part.confidence,
            )
            opens[span.start + part.starts] = True
        starts = np.flatnonzero(np.diff(opens.cumsum()[ticks], prepend=0) * (units[ticks] >= 0))
        return cls(
            units[ticks],
            activities[ticks],
            starts,
            confidence[ticks],
            recording.name,
            recording.fps,
            recording.times,
        )

    @property
    def ends(self) -> np.ndarray:
        """The frame after each unit's last."""
        gaps = np.flatnonzero(np.diff(self.units < 0, prepend=False) & (self.units < 0))
        edges = np.union1d(self.starts, np.append(gaps, len(self.units)))
        return edges[edges.searchsorted(self.starts, "right")]

    def to_frame(self) -> pd.DataFrame:
        """One row per unit, as in segments.csv. Times are NaN if the frame rate is unknown."""
        starts, ends, fps = self.starts, self.ends, self.fps or np.nan
        times = np.arange(len(self.units)) / fps if self.times is None else self.times
        return pd.DataFrame(
            {
                "recording": self.name,
                "start_frame": starts,
                "end_frame": ends,
                "start_s": times[starts],
                "end_s": ends / fps if self.times is None else times[ends - 1] + 1 / fps,
                "unit": self.units[starts],
                "activity": self.activities[starts],
            }
        )
