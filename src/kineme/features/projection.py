"""Scaling and principal components, learned once and applied to every recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.linalg
from sklearn.utils.extmath import randomized_svd

from kineme.features import glitches
from kineme.features.summaries import column_means

LEAST_WEIGHT = 0.3
SENSOR_GAP = 10
"""Channels belong to different sensors if no spread falls in a gap of this ratio between them."""
SAMPLE_VALUES = 4_000_000
DENSE_CHANNELS = 1000


@dataclass(frozen=True)
class Projection:
    """Maps features to principal components whose variances sum to at most 1."""

    limits: np.ndarray  # (2, F) a value outside these is a glitch
    mean: np.ndarray  # (F,)
    weight: np.ndarray  # (F,) zero for a feature that never changed
    axes: np.ndarray  # (F, N) orthonormal
    variance: np.ndarray  # (N,)
    gain: float = 1.0  # multiplies the components
    shortest_movement: int | None = None  # so many frames outside the limits are no glitch
    imputation_steps: int = 10
    least_residual: float = 1e-3  # the variance that imputation assumes outside the components

    @classmethod
    def fit(
        cls,
        features: Sequence[np.ndarray],
        mixed_units: bool,
        most: int | None,
        relevance: np.ndarray | float = 1.0,
    ) -> Self:
        """Learn the weights and the axes. It has no limits, so it masks nothing.

        Parameters
        ----------
        features : (T, F) arrays, free of glitches
        mixed_units : whether each feature may be in a unit of its own
        most : components; None keeps all
        relevance : (F,) from 0 to 1, multiplies each feature's weight
        """
        step = -(-sum(x.size for x in features) // SAMPLE_VALUES)
        sample = np.concatenate([x[::step] for x in features], dtype=float)
        change = np.concatenate([x[1::step] - x[:-1:step] for x in features], dtype=float)
        mean = column_means(sample)
        sample -= mean
        spread = np.sqrt(column_means(sample**2))
        spread *= np.greater(relevance, 0)
        spread[spread <= np.maximum(1e-12 * np.abs(mean), 1e-10 * spread.max())] = 0
        weight = _weights(spread, column_means(change**2), mixed_units, relevance)
        scaled = np.nan_to_num(sample, copy=False) * weight
        count = min(most or len(mean), int(np.count_nonzero(weight)) or 1, len(scaled))
        variance, axes = _principal_axes(scaled, count)
        limits = np.array([[-np.inf], [np.inf]]).repeat(len(mean), axis=1)
        return cls(limits, mean, weight, axes, np.maximum(variance, 1e-12))

    def standardised(self) -> Self:
        """With a mean variance of 1 per feature, in place of a total of 1."""
        return replace(self, gain=max(float(np.count_nonzero(self.weight)), 1) ** 0.5)

    def encode(self, features: np.ndarray) -> np.ndarray:
        """(T, N). Missing values are inferred from the rest of their frame, if any."""
        features = glitches.masked(features, self.limits, self.shortest_movement)
        scaled = (features - self.mean) * self.weight
        components = scaled @ self.axes
        if len(rows := np.flatnonzero(np.isnan(components[:, 0]))):
            components[rows] = self._from_observed(scaled[rows])
        return components * self.gain

    def _from_observed(self, scaled: np.ndarray) -> np.ndarray:
        """The posterior mean under probabilistic PCA, by conjugate gradients on every row."""
        seen = ~np.isnan(scaled)
        ridge = max(1 - self.variance.sum(), self.least_residual) / len(self.mean) / self.variance
        solution = np.zeros((len(scaled), len(ridge)))
        residual = np.where(seen, scaled, 0) @ self.axes
        direction, size = residual.copy(), np.square(residual).sum(axis=1, keepdims=True)
        for _ in range(self.imputation_steps):
            image = (direction @ self.axes.T * seen) @ self.axes + ridge * direction
            step = size / ((direction * image).sum(axis=1, keepdims=True) + 1e-300)
            solution += step * direction
            residual -= step * image
            size, previous = np.square(residual).sum(axis=1, keepdims=True), size
            direction = residual + size / (previous + 1e-300) * direction
        solution[~seen.any(axis=1)] = np.nan
        return solution

    def decode(self, components: np.ndarray) -> np.ndarray:
        return components / self.gain @ self.axes.T * _reciprocal(self.weight) + self.mean


def _weights(
    spread: np.ndarray, squared_change: np.ndarray, mixed_units: bool, relevance: np.ndarray | float
) -> np.ndarray:
    """Half-way between one scale for all channels and one for each.

    One scale would bury a sensor that reports in small units; one each would blow up the jitter of
    a still joint. So a channel's spread becomes the square root of its share of the largest, and
    a small channel is lifted, as far as it moves smoothly, to `LEAST_WEIGHT` or to the same root
    of its share within its own sensor.
    """
    if not spread.any():
        return spread
    smoothness = np.clip(1 - squared_change * _reciprocal(spread) ** 2 / 2, 0, 1) * mixed_units
    ordered = np.sort(spread[spread > 0])
    tops = ordered[np.append(ordered[1:] > SENSOR_GAP * ordered[:-1], True)]
    lifted = np.maximum(LEAST_WEIGHT, np.sqrt(spread / tops[tops.searchsorted(spread)]))
    target = np.maximum(np.sqrt(spread / spread.max()), lifted * smoothness**2) * (spread > 0)
    target *= relevance
    return target / np.linalg.norm(target) * _reciprocal(spread)


def _principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = centred.shape[1]
    if size > DENSE_CHANNELS:
        _, singular, rows = randomized_svd(centred, count, random_state=0)
        variance, axes = singular**2 / len(centred), rows.T
    else:
        covariance = centred.T @ centred / len(centred)
        variance, axes = scipy.linalg.eigh(covariance, subset_by_index=(size - count, size - 1))
        variance, axes = variance[::-1], axes[:, ::-1]
    # A sign taken from the data makes the result independent of the order of the channels.
    return variance, axes * np.where(((centred @ axes) ** 3).sum(axis=0) < 0, -1, 1)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
