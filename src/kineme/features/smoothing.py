"""A Gaussian filter down the frames of many channels, several times as fast as SciPy's."""

from functools import lru_cache

import numpy as np
from numba import njit

REACH = 4
"""In widths of the filter."""


def smoothed(frames: np.ndarray, width: float) -> np.ndarray:
    """(T, N) float32 frames through a Gaussian of this standard deviation, mirrored at the ends."""
    weights = _weights(width)
    reach = len(weights) // 2
    rows = np.arange(-reach, len(frames) + reach) % (2 * len(frames))
    padded = frames.astype(np.float32, copy=False)[np.minimum(rows, 2 * len(frames) - 1 - rows)]
    result = np.zeros(frames.shape, np.float32)
    _convolve(padded.reshape(-1), weights, frames[0].size, result.reshape(-1))
    return result


@lru_cache(maxsize=64)
def _weights(width: float) -> np.ndarray:
    reach = int(REACH * width + 0.5)
    weights = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / width))
    return (weights / weights.sum()).astype(np.float32)


@njit(nogil=True, cache=True, fastmath={"contract"})
def _convolve(padded: np.ndarray, weights: np.ndarray, row: int, result: np.ndarray) -> None:
    """On flattened frames of `row` values each, a block at a time so that it stays in the cache."""
    for start in range(0, len(result), 2048):
        block = result[start : start + 2048]
        for k in range(len(weights)):
            source = padded[start + k * row :]
            for i in range(len(block)):
                block[i] += weights[k] * source[i]
