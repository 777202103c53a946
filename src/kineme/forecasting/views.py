"""A recording as a forecaster sees it: at the model's rate, and a bounded stretch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kineme.features import clock
from kineme.forecasting.coding import Coding, filled_forward
from kineme.forecasting.intervals import Calibration
from kineme.forecasting.predictor import Predictor, Track
from kineme.recording import Recording

CONTEXT = 4096
"""Frames of history that a forecast is given. Earlier ones have faded below a float's precision."""
VIEW_VALUES = 2**22


class View(NamedTuple):
    """Some of a recording's frames, each with the model's latest frame that is not after it."""

    track: Track
    rows: np.ndarray
    lead: np.ndarray  # how far each lies past its row, in the model's frames
    pace: float  # the model's frames per frame of the recording

    def interval(
        self,
        predictor: Predictor,
        horizons: np.ndarray,
        longest: int,
        calibration: Calibration | None = None,
        level: float = 0.9,
    ) -> tuple[np.ndarray, ...]:
        """(rows, horizons, D) means and, given a calibration, bounds; in the recording's frames."""
        ahead = self.lead[:, None] + horizons * self.pace
        below = np.minimum(ahead.astype(int), longest - 1)
        steps = horizons if self.pace == 1 else np.union1d(np.maximum(below, 1), below + 1)
        mean, margin = predictor.ahead(self.track, self.rows, steps), np.zeros(())
        if calibration:
            margin = calibration.margins(predictor, self.track, self.rows, steps, level)
        if self.pace != 1:
            kinematics, rows = predictor.coding.kinematics, np.arange(len(mean))[:, None]
            now = filled_forward(kinematics.completed(*self.track[:2]))[self.rows, None]
            known, low = np.hstack([now, mean]), np.append(0, steps).searchsorted(below)
            before, share = known[rows, low], (ahead - below)[..., None]
            mean = before + share * kinematics.difference(known[rows, low + 1], before)
            margin = margin[rows, low] if calibration else margin
        return (mean, mean - margin, mean + margin) if calibration else (mean,)


def views(coding: Coding, recording: Recording, first: int = 0) -> Iterator[View]:
    """Of the frames from `first` on."""
    pace = coding.pace(recording)
    context = int(CONTEXT / pace)
    step = max(context, int(VIEW_VALUES / len(recording.channels) / max(pace, 1)))
    for start in range(first, len(recording), step):
        part = recording.part(earliest := max(start - context, 0), start + step)
        ticks = clock.ticks(part)[start - earliest :]
        places = (ticks - ticks[0]) * pace + int(ticks[0] * pace)
        rows = (places + 1e-9).astype(int)
        yield View(track(coding, part, int(ticks[0])), rows, places - rows, pace)


def track(coding: Coding, recording: Recording, anchor: int = 0) -> Track:
    return Track(coding.frames(recording, anchor), coding.size(recording))
