"""Forecasting as frames arrive."""

from typing import Any

import numpy as np

from kineme.errors import KinemeError
from kineme.forecasting.checks import horizons_within
from kineme.forecasting.predictor import Predictor


class Stream:
    """Holds one state, so a frame costs the same however many came before it."""

    def __init__(self, predictor: Predictor, max_horizon: int) -> None:
        self._predictor, self._max_horizon = predictor, max_horizon
        coding = predictor.coding
        self._size = coding.kinematics.body.size
        self._recent = np.full((2, len(coding.kinematics.channels)), np.nan)
        self._last, self._features = np.zeros(self._recent.shape[1]), np.zeros(len(coding.mean))
        self._live = coding.guide.start(self._size) if coding.guide else None
        self.state: np.ndarray | None = None

    def update(self, frame: Any) -> None:
        """Take the next (D,) frame, in the model's channel order, with NaN where missing."""
        frame = np.atleast_1d(np.asarray(frame, float))
        if frame.shape != self._last.shape or np.isinf(frame).any():
            raise KinemeError(
                f"a frame must be {len(self._last)} channels, none infinite, not {frame.shape}"
            )
        self._recent[0], self._recent[1] = self._recent[1], frame
        features = self._predictor.coding.features(self._recent, self._size)[1]
        np.copyto(self._features, features, where=~np.isnan(features))
        inputs = self._features
        if self._live and (guide := self._predictor.coding.guide):
            inputs = np.append(inputs, guide.beliefs(self._live, frame[None]))
        frame = self._predictor.coding.kinematics.completed(frame[None], self._size)[0]
        np.copyto(self._last, frame, where=~np.isnan(frame))
        self.state = self._predictor.dynamics.update(self.state, inputs)

    def predict(self, horizon: int = 1) -> np.ndarray:
        """(D,) the frame `horizon` after the last one taken."""
        return self._ahead(horizons_within(horizon, self._max_horizon)[-1:])[0]

    def forecast(self, horizon: int | None = None) -> np.ndarray:
        """(horizon, D) every frame up to that one."""
        return self._ahead(horizons_within(horizon, self._max_horizon))

    def _ahead(self, horizons: np.ndarray) -> np.ndarray:
        if self.state is None:
            raise KinemeError("the history is empty; call update with a frame first")
        return self._predictor.from_states(
            self.state[None], horizons, self._last[None], self._size
        )[0]
