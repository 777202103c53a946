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
SPAN = 32
"""Frames over which liveliness is averaged."""


class Interval(NamedTuple):
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Calibration:
    """Split conformal prediction, per channel and horizon, on errors divided by liveliness."""

    usual: np.ndarray  # (D,) mean squared change between frames
    quantiles: np.ndarray  # (levels, H, D), NaN for a channel that was never seen

    @classmethod
    def fit(cls, predictor: Predictor, tracks: list[Track], longest: int) -> Self:
        changes = [_change(predictor, track) for track in tracks]
        usual = column_means(np.concatenate(changes))
        liveliness = [_liveliness(change, usual) for change in changes]
        scores = [
            np.abs(errors / liveliness[i][rows, None], dtype=np.float32)
            for i, rows, errors in predictor.residuals(tracks, np.arange(1, longest + 1), ORIGINS)
        ]
        ordered = np.sort(np.concatenate(scores), axis=0)
        count = (~np.isnan(ordered)).sum(axis=0)
        ranks = np.clip(
            np.ceil(LEVELS[:, None, None] * (count + 1)) - 1, 0, np.maximum(count - 1, 0)
        )
        return cls(usual, np.take_along_axis(ordered, ranks.astype(int), axis=0))

    def margins(
        self,
        predictor: Predictor,
        track: Track,
        rows: np.ndarray,
        horizons: np.ndarray,
        level: float,
    ) -> np.ndarray:
        """(rows, horizons, D) half the width of each interval."""
        if not 0 < level <= LEVELS[-1]:
            raise KinemeError(f"level must be above 0 and at most {LEVELS[-1]}, not {level}")
        weights = [np.interp(level, LEVELS, row) for row in np.eye(len(LEVELS))]
        margin = np.tensordot(weights, self.quantiles[:, horizons - 1], 1)
        return margin * _liveliness(_change(predictor, track), self.usual)[rows, None]


def _change(predictor: Predictor, track: Track) -> np.ndarray:
    """(T, D) squared steps into each frame."""
    before = np.vstack([np.full(track.frames.shape[1], np.nan), track.frames[:-1]])
    return np.square(predictor.coding.kinematics.difference(track.frames, before))


def _liveliness(change: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(T, D) about 1 for usual motion: from the channel's recent steps and those of all."""
    seen = ~np.isnan(change)
    total, count = (
        lfilter([1], [1, 1 / SPAN - 1], x, axis=0) for x in (np.where(seen, change, 0), seen)
    )
    recent, scale = (total + usual) / (count + 1), usual + 1e-30
    overall = np.sqrt(recent).sum(axis=1, keepdims=True) / np.sqrt(scale).sum()
    own = recent / (recent + scale * overall**2 + 1e-60)
    return np.sqrt(overall**2 * (0.5 + own) + 0.25)
