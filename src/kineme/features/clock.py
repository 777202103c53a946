"""Putting unevenly timed frames on an even clock."""

import numpy as np

from kineme.recording import Recording

LONGEST_PAUSE = 1000
"""In ticks. A longer pause ends a stretch just the same, so it need not take more room."""
MOST_TICKS_PER_FRAME = 50


def rate(recording: Recording) -> float:
    if recording.fps is None:
        raise recording.fault("its frame rate is unknown; give it with --fps, or the fps parameter")
    return recording.fps


def ticks(recording: Recording) -> np.ndarray:
    """(T,) the tick of the even clock that is nearest to each frame."""
    if recording.times is None:
        return np.arange(len(recording))
    steps = np.diff(np.round(recording.times * rate(recording)), prepend=0)
    result = np.minimum(steps, LONGEST_PAUSE).cumsum().astype(int)
    if result[-1] > MOST_TICKS_PER_FRAME * max(len(recording), LONGEST_PAUSE):
        raise recording.fault("its times are too uneven to have a frame rate; give one with --fps")
    return result


def on_ticks(values: np.ndarray, recording: Recording) -> np.ndarray:
    """Per-frame values as one row per tick: the latest frame's, or NaN if none is near."""
    if recording.times is None:
        return values
    nearest = ticks(recording)
    rows = np.full((nearest[-1] + 1, values.shape[1]), np.nan)
    rows[nearest] = values
    return rows
