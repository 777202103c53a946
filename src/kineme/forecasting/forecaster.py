"""The interface that SPR-DM and its baselines share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from kineme.dynamics.interface import Dynamics, Lesson
from kineme.errors import KinemeError, require_count
from kineme.estimator import Estimator
from kineme.features import clock
from kineme.forecasting.checks import horizons_within
from kineme.forecasting.coding import Coding
from kineme.forecasting.intervals import Calibration, Interval
from kineme.forecasting.predictor import Predictor, Track
from kineme.forecasting.splitting import longest_part, parts, split
from kineme.forecasting.stream import Stream
from kineme.inputs import as_recordings, in_kind, is_collection
from kineme.progress import Progress
from kineme.recording import Recording

SPARE_FRAMES = 5
LONGEST_HORIZON = 1000


class Forecaster(Estimator):
    """Methods take one recording or a list, and answer in kind. Horizons are in frames."""

    _saved = ("predictor_", "calibration_")
    max_horizon: int
    n_jobs: int | None = None
    verbose = False

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        """Called twice: with a validation part, then on everything with the first result."""
        raise NotImplementedError

    def fit(self, train: Any, validation: Any = None) -> Self:
        """Choose settings and calibrate intervals on `validation`, then refit on all the data.

        With no `validation`, a fifth of `train` is held out for it.
        """
        require_count("max_horizon", self.max_horizon)
        if not self.max_horizon or self.max_horizon > LONGEST_HORIZON:
            raise KinemeError(
                f"max_horizon must be from 1 to {LONGEST_HORIZON}, not {self.max_horizon}"
            )
        recordings, rng, longest = as_recordings(train), self._rng(), self.max_horizon
        coding = Coding.fit(recordings)
        tracks = _tracks(coding, recordings)
        if validation is None:
            everything, (tracks, held_out) = tracks, split(tracks, longest)
        else:
            held_out = _tracks(coding, as_recordings(validation))
            everything = tracks + held_out
        taught, checked = parts(tracks, coding), parts(held_out, coding)
        if longest_part(taught) < longest + SPARE_FRAMES or longest_part(checked) <= longest:
            raise max(recordings, key=len).fault(
                f"is too short: a horizon of {longest} needs {(longest + SPARE_FRAMES) * 5 // 4} "
                f"frames without a gap, and {longest + 1} in any validation data"
            )
        with self._threads() as pool, Progress("Fitting", 2, self.verbose) as progress:
            first = self._learn(Lesson(taught, checked, longest, rng, pool), None)
            calibration = Calibration.fit(Predictor(coding, first), held_out, longest)
            progress.advance()
            final = self._learn(Lesson(parts(everything, coding), [], longest, rng, pool), first)
        self.predictor_, self.calibration_ = Predictor(coding, final), calibration
        return self

    def _horizons(self, horizon: int | None) -> np.ndarray:
        self._require_fitted()
        return horizons_within(horizon, self.calibration_.quantiles.shape[1])

    def _each(self, data: Any) -> list[tuple[Track, np.ndarray]]:
        """Each recording's track, and the rows in it of the recording's own frames."""
        self._require_fitted()
        recordings = as_recordings(data)
        return list(
            zip(
                _tracks(self.predictor_.coding, recordings),
                map(clock.ticks, recordings),
                strict=True,
            )
        )

    def predict(self, data: Any, horizon: int = 1) -> Any:
        """(T, D): row t forecasts frame t + `horizon` from frames 0 to t."""
        horizons = self._horizons(horizon)[-1:]
        return in_kind(
            data,
            [
                self.predictor_.ahead(track, rows, horizons)[:, 0]
                for track, rows in self._each(data)
            ],
        )

    def forecast(self, data: Any, horizon: int | None = None) -> Any:
        """(horizon, D): the frames after the end."""
        horizons = self._horizons(horizon)
        return in_kind(
            data,
            [
                self.predictor_.ahead(track, rows[-1:], horizons)[0]
                for track, rows in self._each(data)
            ],
        )

    def predict_interval(self, data: Any, horizon: int = 1, level: float = 0.9) -> Any:
        """`predict` as an `Interval` of mean, lower and upper."""
        horizons, around = self._horizons(horizon)[-1:], self.calibration_.around
        found = (
            around(self.predictor_, track, rows, horizons, level)
            for track, rows in self._each(data)
        )
        return in_kind(data, [Interval(*(x[:, 0] for x in each)) for each in found])

    def forecast_interval(self, data: Any, horizon: int | None = None, level: float = 0.9) -> Any:
        """`forecast` as an `Interval` of mean, lower and upper."""
        horizons, around = self._horizons(horizon), self.calibration_.around
        found = (
            around(self.predictor_, track, rows[-1:], horizons, level)
            for track, rows in self._each(data)
        )
        return in_kind(data, [Interval(*(x[0] for x in each)) for each in found])

    def transform(self, data: Any) -> Any:
        """(T, S): row t is the state after frames 0 to t."""
        each, predictor = self._each(data), self.predictor_
        chunks = (
            [predictor.dynamics.summary(x) for _, x in predictor.states(*pair)] for pair in each
        )
        return in_kind(data, [np.concatenate(x) for x in chunks])

    def fit_target(self, estimator: Any, data: Any, targets: Any) -> Any:
        """The paper's C^f: a copy of a scikit-learn estimator, fitted from states to any target.

        `targets` has one row per frame, holding what is to be known at that frame; rows with NaN
        are skipped. Apply the result to `transform` of new data.
        """
        states = self.transform(as_recordings(data))
        targets = [np.asarray(y) for y in (targets if is_collection(data) else [targets])]
        if list(map(len, states)) != list(map(len, targets)):
            raise KinemeError("targets must have one row for each frame of each recording")
        x, y = np.concatenate(states), np.concatenate(targets)
        known = (y == y).reshape(len(y), -1).all(axis=1)
        return clone(estimator).fit(x[known], y[known])

    def errors(
        self, data: Any, horizons: Sequence[int] | None = None, start: Sequence[int] | None = None
    ) -> np.ndarray:
        """Per horizon, the squared error summed over channels and averaged over frames.

        Forecasts are made from the fifth frame on. `start` is each recording's first judged frame.
        """
        chosen = (
            self._horizons(None)
            if horizons is None
            else np.array([self._horizons(h)[-1] for h in horizons])
        )
        each = self._each(data)
        tracks = [
            x._replace(first_target=rows[first])
            for (x, rows), first in zip(each, start or [0] * len(each), strict=True)
        ]
        total = count = np.zeros((len(chosen), 1))
        for _, _, residuals in self.predictor_.residuals(tracks, chosen, 20_000):
            total, count = (
                total + np.nansum(residuals**2, axis=0),
                count + (~np.isnan(residuals)).sum(axis=0),
            )
        return np.where(count.any(axis=1), (total / np.maximum(count, 1)).sum(axis=1), np.nan)

    def stream(self) -> Stream:
        """A new `Stream`, which gives the same forecasts one frame at a time."""
        longest = len(self._horizons(None))
        return Stream(self.predictor_, longest)


def _tracks(coding: Coding, recordings: list[Recording]) -> list[Track]:
    return [Track(coding.frames(r), coding.size(r)) for r in recordings]
