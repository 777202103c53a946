"""The skip path: mixtures of remembered frames, with the same weights for every channel.

Repeating motion is best forecast by what it did one period ago. So beside fixed lags and fading
means there is an echo, which attends to the periods at which the recent past has repeated itself.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kineme.dynamics.memory import Memory


@dataclass(frozen=True)
class Echo:
    """What the skip path remembers, and how it finds a period.

    Attributes
    ----------
    lags : the past frames that always have a weight of their own
    spans : in frames, of the fading means
    age_mean : the fading mean whose gathered weight serves as a state's age
    longest_period : in frames
    window : frames that are compared with their counterparts one period earlier
    threshold, softness : the relative distance below which a period is attended to, and how sharply
    """

    lags: tuple[int, ...] = (0, 1, 2, 3, 4, 6, 9)
    spans: tuple[int, ...] = (4, 16, 64)
    age_mean: int = 1
    longest_period: int = 48
    window: int = 6
    threshold: float = 0.6
    softness: float = 0.1

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.longest_period + self.window, self.spans)

    @cached_property
    def fixed(self) -> np.ndarray:
        """The slots of the lags, then those of the means."""
        return np.append(self.lags, self.memory.depth + np.arange(len(self.spans)))

    @cached_property
    def _periods(self) -> np.ndarray:
        return np.arange(1, self.longest_period + 1)

    def age(self, states: np.ndarray) -> np.ndarray:
        """(N, 1) how much history a state has, which says how far its means can be trusted."""
        return self.memory.weight(states)[:, self.age_mean, None].astype(np.float32)

    def attention(self, slots: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """(N, periods) weights that sum to less than 1, and to nearly 0 where nothing repeats."""
        now = np.arange(self.window)[:, None]
        then = now + self._periods
        frames = slots[:, : self.memory.depth]
        size = np.einsum("nld,nld->nl", frames, frames)
        products = frames[:, : self.window] @ frames.swapaxes(1, 2)
        real = seen[:, None, None] > then
        distance = (size[:, now] + size[:, then] - 2 * products[:, now, then]) * real
        distance = np.maximum(distance.sum(axis=1), 0) / np.maximum(real.sum(axis=1), 1) + 1e-6
        # Against the mean of the shorter periods, as in YIN: smooth motion is not a short cycle.
        relative = distance * self._periods / distance.cumsum(axis=1)
        odds = np.exp((self.threshold - relative) / self.softness) * real[:, 0]
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def _mixtures(self, weights: np.ndarray, horizon: int) -> np.ndarray:
        """(N, 3, slots) echoes: whole periods before the target, a period before now, and now.

        Each is relative to the slowest mean, so all three vanish with the attention.
        """
        periods, total = self._periods, weights.sum(axis=1)
        mixtures = np.zeros((len(weights), 3, self.memory.depth + len(self.spans)), weights.dtype)
        mixtures[:, 0, : len(periods)] = weights @ ((-horizon % periods)[:, None] == periods - 1)
        mixtures[:, 1, 1 : len(periods) + 1] = weights
        mixtures[:, 2, 0] = total
        mixtures[:, :, -1] = -total[:, None]
        return mixtures

    def terms(self, slots: np.ndarray, weights: np.ndarray, horizon: int) -> np.ndarray:
        """(N, terms, F): the fixed slots, then the three echoes."""
        echoes = self._mixtures(weights, horizon) @ slots
        return np.concatenate([slots[:, self.fixed], echoes], axis=1)


ECHO = Echo()
"""That of a new fit. A fitted model carries its own."""
