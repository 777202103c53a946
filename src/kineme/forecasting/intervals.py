"""Intervals from held-out errors, widened or narrowed by how lively the motion has lately been."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.signal import lfilter

from kineme.errors import KinemeError
from kineme.features.summaries import column_means
from kineme.forecasting.predictor import Predictor, Track

LEVELS = np.array([0, 0.25, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99])
"""The quantiles that are stored; other levels are interpolated."""
ORIGINS = 1000


class Interval(NamedTuple):
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Liveliness:
    """About 1 for usual motion: from a channel's recent steps and those of all channels."""

    usual: np.ndarray  # (D,) mean squared change between frames
    span: float = 32.0  # frames over which it is averaged
    shared: float = 0.5  # the weight of all channels' motion, beside the channel's own share
    floor: float = 0.25  # its square when nothing moves

    def __call__(self, change: np.ndarray) -> np.ndarray:
        """(T, D), from the squared steps into each frame."""
        seen, fading = ~np.isnan(change), [1, 1 / self.span - 1]
        total = lfilter([1], fading, np.where(seen, change, 0), axis=0)
        count = lfilter([1], fading, seen, axis=0)
        recent, scale = (total + self.usual) / (count + 1), self.usual + 1e-30
        overall = np.sqrt(recent).sum(axis=1, keepdims=True) / np.sqrt(scale).sum()
        own = recent / (recent + scale * overall**2 + 1e-60)
        return np.sqrt(overall**2 * (self.shared + own) + self.floor)


@dataclass(frozen=True)
class Calibration:
    """Split conformal prediction, per channel and horizon, on errors divided by liveliness."""

    liveliness: Liveliness
    levels: np.ndarray  # (levels,) rising from 0
    quantiles: np.ndarray  # (levels, H, D), NaN for a channel that was never seen

    @classmethod
    def fit(cls, predictor: Predictor, tracks: list[Track], longest: int) -> Self:
        changes = [_change(predictor, track) for track in tracks]
        liveliness = Liveliness(column_means(np.concatenate(changes)))
        scales = [liveliness(change) for change in changes]
        scores = [
            np.abs(errors / scales[i][rows, None], dtype=np.float32)
            for i, rows, errors in predictor.residuals(tracks, np.arange(1, longest + 1), ORIGINS)
        ]
        ordered = np.sort(np.concatenate(scores), axis=0)
        count = (~np.isnan(ordered)).sum(axis=0)
        ranks = np.clip(
            np.ceil(LEVELS[:, None, None] * (count + 1)) - 1, 0, np.maximum(count - 1, 0)
        )
        return cls(liveliness, LEVELS, np.take_along_axis(ordered, ranks.astype(int), axis=0))

    def margins(
        self,
        predictor: Predictor,
        track: Track,
        rows: np.ndarray,
        horizons: np.ndarray,
        level: float,
    ) -> np.ndarray:
        """(rows, horizons, D) half the width of each interval."""
        if not 0 < level <= self.levels[-1]:
            raise KinemeError(f"level must be above 0 and at most {self.levels[-1]}, not {level}")
        weights = [np.interp(level, self.levels, row) for row in np.eye(len(self.levels))]
        margin = np.tensordot(weights, self.quantiles[:, horizons - 1], 1)
        return margin * self.liveliness(_change(predictor, track))[rows, None]


def _change(predictor: Predictor, track: Track) -> np.ndarray:
    """(T, D) squared steps into each frame."""
    before = np.vstack([np.full(track.frames.shape[1], np.nan), track.frames[:-1]])
    return np.square(predictor.coding.kinematics.difference(track.frames, before))
