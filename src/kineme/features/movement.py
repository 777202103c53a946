"""Which channels and which frames hold movement.

Movement goes somewhere and comes back. Noise goes nowhere, and a battery or a temperature does not
come back. So a channel's movement is how much more it changes over the data's own lag than over
one frame, counting only the direction, up or down, in which it changes less.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from kineme.features.resampling import interpolated
from kineme.features.summaries import column_means, thinned

RELEVANCE = 0.01, 0.04
"""The shares of a channel's variance in movement at which it starts to count, and counts fully."""
REST = 0.02
"""Frames with less than this share of the typical movement's energy are at rest."""
STANDARD_ERRORS = 4
FORGOTTEN = 0.7
"""The height of a feature's variogram at the lag by which it has mostly forgotten its value."""
MOST_CHANCE = 0.25
"""The largest correlation that chance may give, if the lack of one is to show anything."""
MOST_PARTNERS = 256
SAMPLE_VALUES = 2**19
FEWEST_MOVING = 32
"""In frames. With fewer, such as those of one step, there is no telling movement from rest."""


class Survey(NamedTuple):
    """What moves in some series.

    Attributes
    ----------
    relevance : (F,) from 0, for a feature that holds no movement, to 1
    noisy : (F,) whether the feature is mostly noise
    changing : (F,) whether the feature ever changes
    moving : for each series, (T,) whether the frame is not at rest
    """

    relevance: np.ndarray
    noisy: np.ndarray
    changing: np.ndarray
    moving: list[np.ndarray]


def survey(series: Sequence[np.ndarray]) -> Survey:
    """Find the moving frames from the features that move, then judge the features on those frames.

    Parameters
    ----------
    series : (T, F) arrays at about one frame rate, with NaN for missing values
    """
    lengths = [len(x) for x in series]
    frames = np.concatenate(series, dtype=float)
    owner = np.arange(len(series)).repeat(lengths)
    variogram = _Variogram(frames, owner, np.arange(len(frames)))
    relevance, lag = variogram.relevance(), variogram.lag
    changing = variogram.precision > 0
    weight = relevance * np.sqrt(variogram.precision)
    energy = np.concatenate([_energy(interpolated(x) * weight, lag) for x in series])
    moving = energy > rest_threshold(energy)
    if moving.sum() < FEWEST_MOVING:
        moving[:] = True
    if not moving.all():
        variogram = _Variogram(frames, owner, np.flatnonzero(moving))
        relevance = variogram.relevance()
    per_series = np.split(moving, np.cumsum(lengths)[:-1])
    return Survey(relevance, variogram.is_noise | (variogram.at(1) > 0.5), changing, per_series)


def rest_threshold(energy: np.ndarray) -> float:
    """The energy below which a frame is at rest. It is the same however much rest there is."""
    ordered = np.sort(energy)
    typical = ordered[
        np.searchsorted(ordered.cumsum(), ordered.sum() / 2).clip(max=len(energy) - 1)
    ]
    return REST * float(typical)


def _energy(frames: np.ndarray, lag: int) -> np.ndarray:
    """(T,) the squared change over `lag` frames, averaged over a few lags."""
    smooth = uniform_filter1d(frames, lag, axis=0, mode="nearest")
    later = np.minimum(np.arange(len(frames)) + lag, len(frames) - 1)
    change = np.square(smooth[later] - smooth).sum(axis=1)
    return uniform_filter1d(change, 4 * lag, mode="nearest")


@dataclass
class _Variogram:
    """Changes from some `rows` of the frames to later frames with the same `owner`."""

    frames: np.ndarray
    owner: np.ndarray
    rows: np.ndarray

    def __post_init__(self) -> None:
        self._n_frames = len(self.rows)
        self.rows = thinned(self.rows, max(SAMPLE_VALUES // self.frames.shape[1], 2048))
        self._firsts = np.flatnonzero(np.diff(self.owner[self.rows], prepend=-1))
        values = self.frames[self.rows]
        mean = column_means(values)
        variance = column_means(np.square(values - mean))
        changes = variance > np.square(1e-12 * mean)
        self.precision = np.divide(1, variance, out=np.zeros_like(variance), where=changes)

    def _changes(self, start: int, stop: int) -> np.ndarray:
        """From `start` to `stop` frames after each row; NaN where its series has ended."""
        last = len(self.frames) - 1
        first, second = np.minimum(self.rows + start, last), np.minimum(self.rows + stop, last)
        changes = self.frames[second] - self.frames[first]
        changes[self.owner[second] != self.owner[self.rows]] = np.nan
        return changes

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Less each series' mean, so that a difference between two sensors is not a pattern."""
        parts = np.split(values, self._firsts[1:])
        return np.concatenate([part - column_means(part) for part in parts])

    def at(self, lag: int) -> np.ndarray:
        """(F,) the squared change that is undone within its series, as a share of the variance."""
        changes = self._changes(0, lag)
        count = np.maximum((~np.isnan(changes)).sum(axis=0), 1)
        up = np.add.reduceat(np.square(np.fmax(changes, 0)), self._firsts)
        down = np.add.reduceat(np.square(np.fmin(changes, 0)), self._firsts)
        return np.minimum(up, down).sum(axis=0) / count * self.precision

    def _burstiness(self, lag: int) -> np.ndarray:
        """(F,) how far the size of one change foretells that of another, `lag` frames later."""
        sizes = [np.sqrt(np.abs(self._changes(start, start + 1))) for start in (0, lag)]
        now, later = map(self._centred, sizes)
        return column_means(now * later) / np.maximum(column_means(now * now), 1e-300)

    def _coupling(self) -> np.ndarray:
        """(F,) each feature's strongest correlation with another."""
        scores = np.nan_to_num(self._centred(self.frames[self.rows])) * np.sqrt(self.precision)
        partners = thinned(np.arange(scores.shape[1]), MOST_PARTNERS)
        correlations = np.abs(scores.T @ scores[:, partners]) / len(scores)
        correlations[partners, np.arange(len(partners))] = 0
        return correlations.max(axis=1)

    @cached_property
    def _lags(self) -> np.ndarray:
        longest = max(np.bincount(self.owner).max() // 8, 2)
        return 2 ** np.arange(int(np.log2(longest)) + 1)

    @cached_property
    def _curves(self) -> np.ndarray:
        """(lags, F)."""
        return np.array([self.at(lag) for lag in self._lags.tolist()])

    @cached_property
    def _rise(self) -> np.ndarray:
        """(lags, F) above what noise would give."""
        return np.maximum(self._curves - self._curves[0] * (1 + self._chance), 0)

    @property
    def _chance(self) -> float:
        return STANDARD_ERRORS / np.sqrt(len(self.rows))

    @cached_property
    def _levelling(self) -> int:
        """The first of the lags at which the rise is half of what it is two octaves on."""
        total = np.maximum.accumulate(self._rise @ ~self.is_noise)
        two_octaves_on = total[np.minimum(np.arange(len(total)) + 2, len(total) - 1)]
        return int(np.argmax((total >= two_octaves_on / 2) & (self._lags > 1)))

    @property
    def lag(self) -> int:
        """In frames, the time in which the movement shows."""
        return int(self._lags[self._levelling])

    @cached_property
    def is_noise(self) -> np.ndarray:
        """(F,) whether a feature, white or filtered, shows no tie to another or to its own past.

        A feature is given the benefit of the doubt where there is too little data to show a tie.
        """
        forgotten = self._curves > FORGOTTEN
        own_lag = np.where(forgotten.any(axis=0), self._lags[forgotten.argmax(axis=0)], np.inf)
        independent = np.minimum(self._n_frames / own_lag, len(self.rows))
        chance = STANDARD_ERRORS / np.sqrt(np.maximum(independent, 1))
        untied = (chance < MOST_CHANCE) & (self._coupling() < chance)
        for lag in np.unique(own_lag[untied]).astype(int).tolist():
            later = (self._lags >= 4 * lag) & (self._lags <= 32 * lag)
            memory = np.ptp(self._curves[later], axis=0) if later.any() else np.inf
            # The variogram counts the lesser of two directions, which adds an error of its own.
            remembers = (memory > 2 * chance) | (self._burstiness(4 * lag) > chance)
            untied &= ~(remembers & (own_lag == lag))
        return untied

    def relevance(self) -> np.ndarray:
        """(F,) from 0 to 1."""
        vibration = self._curves[0] * np.clip(self._burstiness(2) - self._chance, 0, 1)
        movement = (self._rise[: self._levelling + 2].max(axis=0) + vibration) * ~self.is_noise
        none, full = RELEVANCE
        if movement.max() < full:  # where nothing moves, steps and drifts are all that there is
            return np.ones_like(movement)
        share = movement / min(movement.max(), 1)
        return np.clip((share - none) / (full - none), 0, 1)
