"""Moving between a recording's frames and a model's, and finding the gaps in a recording."""

import numpy as np


def resample(values: np.ndarray, stride: float) -> np.ndarray:
    """Means over bins `stride` frames wide, which need not be whole; NaN where a bin is empty."""
    if stride == 1:
        return values
    count = max(round(len(values) / stride), 1)
    # A bin narrower than a frame is widened to one, which interpolates linearly.
    centre, half = (np.arange(count) + 0.5) * stride, max(stride, 1) / 2
    edges = np.clip([centre - half, centre + half], 0, len(values))
    whole = np.minimum(edges.astype(int), len(values) - 1)

    def integrate(x: np.ndarray) -> np.ndarray:
        low, high = x.cumsum(axis=0, dtype=float)[whole] - x[whole] * (whole + 1 - edges)[..., None]
        return high - low

    if (seen := ~np.isnan(values)).all():
        return integrate(values) / (edges[1] - edges[0])[:, None]
    weight = integrate(seen)
    return integrate(np.where(seen, values, 0)) / np.where(weight > 1e-6, weight, np.nan)


def bins(n_frames: int, stride: float, n_bins: int) -> np.ndarray:
    """(n_frames,) the bin of `resample` that holds the middle of each frame."""
    return np.minimum(((np.arange(n_frames) + 0.5) / stride).astype(int), n_bins - 1)


def true_runs(flags: np.ndarray) -> np.ndarray:
    """(R, 2) the start and the stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def stretches(values: np.ndarray, longest_bridge: float) -> list[slice]:
    """The runs of frames that hold data, with gaps of up to `longest_bridge` frames bridged."""
    present = np.flatnonzero(~np.isnan(values).all(axis=1))
    if not len(present):
        return []
    breaks = np.flatnonzero(np.diff(present) - 1 > longest_bridge)
    starts, stops = present[np.append(0, breaks + 1)], present[np.append(breaks, -1)] + 1
    if starts[0] <= longest_bridge:
        starts[0] = 0
    if len(values) - stops[-1] <= longest_bridge:
        stops[-1] = len(values)
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


def interpolated(values: np.ndarray) -> np.ndarray:
    """Missing values filled linearly in time; a column with none seen becomes 0."""
    missing = np.isnan(values)
    filled = np.where(missing, 0, values)
    time = np.arange(len(values))
    for d in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
        filled[:, d] = np.interp(time, time[~missing[:, d]], values[~missing[:, d], d])
    return filled


def closed_up(values: np.ndarray, longest_bridge: int = 10) -> np.ndarray:
    """With nothing missing: short gaps are interpolated, and long ones cut out."""
    parts = [interpolated(values[span]) for span in stretches(values, longest_bridge)]
    return np.concatenate([values[:0], *parts])
