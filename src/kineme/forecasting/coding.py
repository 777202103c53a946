"""Between a recording's own channels and the centred features that a learner sees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kineme.features import clock
from kineme.features.kinematics import Kinematics
from kineme.features.projection import column_means
from kineme.recording import Body, Recording


@dataclass(frozen=True)
class Coding:
    """All features share one scale, as in the paper; one that never changed is held constant."""

    kinematics: Kinematics
    fps: float | None
    mean: np.ndarray  # (F,)
    moving: np.ndarray  # (F,) bool
    scale: float

    @classmethod
    def fit(cls, recordings: list[Recording]) -> Self:
        first = recordings[0]
        # A finger's angle is to be forecast as well as a hip's, so joints weigh the same.
        body = first.body or Body()
        body = replace(body, joints=tuple(replace(joint, reach=1.0) for joint in body.joints))
        kinematics = Kinematics(first.channels, body)
        features = np.concatenate(
            [kinematics.encode(r, first.origin) for r in recordings], dtype=float
        )
        mean = column_means(features)
        variance = column_means(np.square(features - mean))
        moving = variance > (1e-12 * mean) ** 2
        return cls(
            kinematics,
            first.fps,
            mean,
            moving,
            float(np.sqrt(variance.mean())) if moving.any() else 1.0,
        )

    def frames(self, recording: Recording) -> np.ndarray:
        """The model's channels, on an even clock."""
        if self.fps and recording.fps and abs(recording.fps / self.fps - 1) > 0.01:
            raise recording.fault(
                f"has {recording.fps:g} fps, but the model forecasts at {self.fps:g} fps"
            )
        return clock.on_ticks(recording.select(self.kinematics.channels, "the model"), recording)

    def size(self, recording: Recording) -> float:
        return (recording.body or self.kinematics.body).size

    def encode(self, frames: np.ndarray, size: float) -> np.ndarray:
        return (
            (self.kinematics.features(frames, self.fps, size) - self.mean)
            * self.moving
            / self.scale
        )

    def needed(self, horizons: np.ndarray) -> np.ndarray:
        """Where a body will be depends on its rates at every horizon on the way."""
        return np.arange(1, horizons.max() + 1) if self.kinematics.travels else horizons

    def decode(
        self, predicted: np.ndarray, horizons: np.ndarray, last: np.ndarray, size: float
    ) -> np.ndarray:
        """(N, len(horizons), D) from features at the `needed` horizons and the last frames."""
        features = predicted * (self.moving * self.scale) + self.mean
        chosen = horizons - 1 if self.kinematics.travels else np.arange(len(horizons))
        return self.kinematics.continued(last, features, chosen, self.fps, size)


def filled_forward(values: np.ndarray) -> np.ndarray:
    """Each missing value replaced by the last one seen, or by 0 if there was none."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]), axis=0)
    return np.nan_to_num(np.take_along_axis(values, latest, axis=0))
