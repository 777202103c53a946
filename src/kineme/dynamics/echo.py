"""The skip path: mixtures of remembered frames, with the same weights for every channel.

Repeating motion is best forecast by what it did one period ago. So beside fixed lags and fading
means there is an echo, which attends to the periods at which the recent past has repeated itself.
"""

import numpy as np

from kineme.dynamics.memory import Memory

LAGS = (0, 1, 2, 3, 4, 6, 9)
PERIODS = np.arange(1, 49)
WINDOW = 6
"""Frames that are compared with their counterparts one period earlier."""
THRESHOLD, SOFTNESS = 0.6, 0.1
MEMORY = Memory(len(PERIODS) + WINDOW, (4, 16, 64))

FIXED = np.append(LAGS, MEMORY.depth + np.arange(len(MEMORY.spans)))
_NOW = np.arange(WINDOW)[:, None]
_THEN = _NOW + PERIODS


def attention(slots: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(N, periods) weights that sum to less than 1, and to nearly 0 where nothing repeats."""
    frames = slots[:, : MEMORY.depth]
    size, products = (
        np.einsum("nld,nld->nl", frames, frames),
        frames[:, :WINDOW] @ frames.swapaxes(1, 2),
    )
    real = seen[:, None, None] > _THEN
    distance = (size[:, _NOW] + size[:, _THEN] - 2 * products[:, _NOW, _THEN]) * real
    distance = np.maximum(distance.sum(axis=1), 0) / np.maximum(real.sum(axis=1), 1) + 1e-6
    # Against the mean of the shorter periods, as in YIN: smooth motion is not a short cycle.
    relative = distance * PERIODS / distance.cumsum(axis=1)
    odds = np.exp((THRESHOLD - relative) / SOFTNESS) * real[:, 0]
    return odds / (1 + odds.sum(axis=1, keepdims=True))


def echoes(weights: np.ndarray, horizon: int) -> np.ndarray:
    """(N, 3, slots) mixtures: whole periods before the target, a period before now, and now.

    Each is relative to the slowest mean, so all three vanish with the attention.
    """
    mixtures = np.zeros((len(weights), 3, MEMORY.depth + len(MEMORY.spans)), weights.dtype)
    total = weights.sum(axis=1)
    mixtures[:, 0, : len(PERIODS)] = weights @ ((-horizon % PERIODS)[:, None] == PERIODS - 1)
    mixtures[:, 1, 1 : len(PERIODS) + 1] = weights
    mixtures[:, 2, 0] = total
    mixtures[:, :, -1] = -total[:, None]
    return mixtures


def terms(slots: np.ndarray, weights: np.ndarray, horizon: int) -> np.ndarray:
    """(N, terms, F): the fixed slots, then the three echoes."""
    return np.concatenate([slots[:, FIXED], echoes(weights, horizon) @ slots], axis=1)
