"""Values that no movement made: a sensor's error code, or a few frames of garbage."""

import numpy as np
from scipy.ndimage import binary_opening

GAP = 3
"""In ranges of the usual values. Movement passes through every value, and so leaves no gap."""
UNSEEN = 10
"""In ranges. How far beyond the training data a new recording's values may lie."""
LONGEST_GARBAGE = 32
"""In frames. An error code is one value, and may last longer."""


def usual_limits(frames: np.ndarray) -> np.ndarray:
    """The limits outside which a value is a glitch.

    Parameters
    ----------
    frames : (T, F) in time order, with NaN for missing values

    Returns
    -------
    (2, F) the lower and upper limit of each feature; infinite where it never changes
    """
    limits = np.empty((2, frames.shape[1]))
    for feature, values in enumerate(frames.T):
        values = values[~np.isnan(values)]
        ordered = np.sort(values)
        limits[0, feature] = -_upper_limit(-values, -ordered[::-1])
        limits[1, feature] = _upper_limit(values, ordered)
    return limits


def _upper_limit(values: np.ndarray, ordered: np.ndarray) -> float:
    if len(ordered) == 0:
        return np.inf
    low = ordered[len(ordered) // 10]
    upper_half = ordered[len(ordered) // 2 :]
    ranges = upper_half - low
    gaps = np.diff(upper_half)
    top = upper_half[-1]
    limit = top + UNSEEN * (top - low) if top > low else np.inf
    for below in np.flatnonzero((gaps > GAP * ranges[:-1]) & (ranges[:-1] > 0))[::-1]:
        spread = top - upper_half[below + 1]
        outlying = (values > upper_half[below]) & (values <= top)
        if spread == 0 or _is_garbage(values, outlying, spread / gaps[below]):
            top = upper_half[below]
            limit = top + GAP * ranges[below]
    return limit


def _is_garbage(values: np.ndarray, outlying: np.ndarray, spread: float) -> bool:
    """Whether values beyond a gap come in short runs that leap about, given their spread in gaps.

    A rare movement beside very still rest leaves a gap too, but it is smooth and dwarfs the gap.
    """
    runs = np.count_nonzero(np.diff(outlying, prepend=False) & outlying)
    steps = np.abs(np.diff(values, prepend=values[0]))[outlying]
    leaps = GAP * np.median(steps) > np.median(values[outlying]) - np.median(values)
    is_brief = outlying.sum() <= LONGEST_GARBAGE * runs
    return bool(is_brief and spread < (UNSEEN * GAP if leaps else 1))


def masked(frames: np.ndarray, limits: np.ndarray, shortest: int | None = None) -> np.ndarray:
    """With NaN for values outside the limits, except in runs of `shortest` frames or more."""
    outside = (frames < limits[0]) | (frames > limits[1])
    if not outside.any():
        return frames
    if shortest:
        outside &= ~binary_opening(outside, np.ones((shortest, 1)))
    return np.where(outside, np.nan, frames)


def without_jumps(components: np.ndarray, size: float) -> np.ndarray:
    """With each frame that is further than `size` from the median of its five replaced by that.

    A tracker's jump of one frame spoils two, since the rate of travel leaps out and back.
    """
    steps = np.linalg.norm(np.diff(components, axis=0), axis=1) > size / 2
    suspects = np.flatnonzero(np.append(steps, False) | np.append(False, steps))
    rows = np.clip(suspects[:, None] + np.arange(-2, 3), 0, len(components) - 1)
    medians = np.median(components[rows], axis=1)
    jumped = np.linalg.norm(components[suspects] - medians, axis=1) > size
    steady = components.copy()
    steady[suspects[jumped]] = medians[jumped]
    return steady
