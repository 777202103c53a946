"""What a segmenter says about one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels for every frame of a recording, -1 where it has no data.

    Attributes
    ----------
    units, activities : (T,) classes at the two levels; each unit lies inside one activity
    starts : the first frame of each unit, which keeps repeats of one class apart
    confidence : (T,) from 0 to 1, higher where the activity is more likely to be right
    name, fps : those of the recording
    """

    units: np.ndarray = field(repr=False)
    activities: np.ndarray = field(repr=False)
    starts: np.ndarray = field(repr=False)
    confidence: np.ndarray = field(repr=False)
    name: str
    fps: float | None

    @classmethod
    def of(
        cls,
        n_frames: int,
        parts: Sequence[tuple[slice, "Segmentation"]],
        name: str,
        fps: float | None,
    ) -> Self:
        """A recording's segmentation from those of its stretches."""
        units, activities, confidence = (
            np.full(n_frames, -1),
            np.full(n_frames, -1),
            np.zeros(n_frames),
        )
        for span, part in parts:
            units[span], activities[span], confidence[span] = (
                part.units,
                part.activities,
                part.confidence,
            )
        starts = np.concatenate(
            [np.zeros(0, int), *(span.start + part.starts for span, part in parts)]
        )
        return cls(units, activities, starts, confidence, name, fps)

    @property
    def ends(self) -> np.ndarray:
        """The frame after each unit's last."""
        gaps = np.flatnonzero(np.diff(self.units < 0, prepend=False) & (self.units < 0))
        edges = np.union1d(self.starts, np.append(gaps, len(self.units)))
        return edges[edges.searchsorted(self.starts, "right")]

    def to_frame(self) -> pd.DataFrame:
        """One row per unit, as in segments.csv. Times are NaN if the frame rate is unknown."""
        starts, ends, fps = self.starts, self.ends, self.fps or np.nan
        return pd.DataFrame(
            {
                "recording": self.name,
                "start_frame": starts,
                "end_frame": ends,
                "start_s": starts / fps,
                "end_s": ends / fps,
                "unit": self.units[starts],
                "activity": self.activities[starts],
            }
        )
