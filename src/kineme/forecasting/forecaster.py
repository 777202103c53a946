"""The interface that SPR-DM and its baselines share."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from kineme import spool
from kineme.dynamics.interface import Dynamics, Lesson
from kineme.errors import KinemeError, require_count
from kineme.estimator import Estimator, threads
from kineme.features import clock
from kineme.forecasting import saving
from kineme.forecasting.checks import horizons_within
from kineme.forecasting.coding import Coding
from kineme.forecasting.intervals import Calibration, Interval
from kineme.forecasting.predictor import Predictor
from kineme.forecasting.splitting import affordable, longest_part, parts, split
from kineme.forecasting.stream import Stream
from kineme.forecasting.views import track, views
from kineme.inputs import as_recordings, in_kind, is_collection
from kineme.persistence.container import Document
from kineme.persistence.schema.forecasters import LONGEST_HORIZON
from kineme.progress import Progress
from kineme.recording import Recording

SPARE_FRAMES = 5


class Forecaster(Estimator):
    """Methods take one recording or a list, and answer in kind. Horizons are in its frames."""

    _fitted_attribute = "predictor_"
    max_horizon: int
    n_jobs: int | None = None
    verbose = use_units = False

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
        rng, longest = self._rng(), self.max_horizon
        recordings = affordable(as_recordings(train), longest)
        coding = Coding.fit(recordings, rng if self.use_units else None)
        tracks = [track(coding, r) for r in recordings]
        if validation is None:
            everything, (tracks, held_out) = tracks, split(tracks, longest)
        else:
            held_out = [track(coding, r) for r in affordable(as_recordings(validation), longest)]
            everything = tracks + held_out
        taught, checked = parts(tracks, coding), parts(held_out, coding)
        if longest_part(taught) < longest + SPARE_FRAMES or longest_part(checked) <= longest:
            raise max(recordings, key=len).fault(
                f"is too short: a horizon of {longest} needs {(longest + SPARE_FRAMES) * 5 // 4} "
                f"frames without a gap, and {longest + 1} in any validation data"
            )
        with threads(self.n_jobs) as pool, Progress("Fitting", 2, self.verbose) as progress:
            first = self._learn(Lesson(taught, checked, longest, rng, pool), None)
            calibration = Calibration.fit(Predictor(coding, first), held_out, longest)
            progress.advance()
            final = self._learn(Lesson(parts(everything, coding), [], longest, rng, pool), first)
        self.predictor_, self.calibration_ = Predictor(coding, final), calibration
        return self

    def _model_section(self) -> Document:
        return saving.forecaster_section(self.predictor_, self.calibration_)

    def _restore(self, section: Document) -> None:
        self.predictor_, self.calibration_ = saving.forecaster_from(section)

    @property
    def _longest(self) -> int:
        self._require_fitted()
        return self.calibration_.quantiles.shape[1]

    def _intervals(
        self, data: Any, horizon: int | None, level: float | None, at_end: bool
    ) -> list[np.ndarray]:
        """Means, and bounds at a `level`: from every frame or, `at_end`, at every horizon."""
        longest, predictor = self._longest, self.predictor_
        widths = () if level is None else (self.calibration_, level)

        def answer(recording: Recording) -> np.ndarray:
            horizons = horizons_within(horizon, longest, predictor.coding.pace(recording))
            first, horizons = (len(recording) - 1, horizons) if at_end else (0, horizons[-1:])
            parts = (
                np.stack(view.interval(predictor, horizons, longest, *widths), axis=2)
                for view in views(predictor.coding, recording, first)
            )
            return spool.stacked(x.reshape(-1, *x.shape[2:]) for x in parts).swapaxes(0, 1)

        with threads(self.n_jobs) as pool:
            return list(pool(answer, as_recordings(data)))

    def predict(self, data: Any, horizon: int = 1) -> Any:
        """(T, D): row t forecasts frame t + `horizon` from frames 0 to t."""
        return in_kind(data, [mean for (mean,) in self._intervals(data, horizon, None, False)])

    def forecast(self, data: Any, horizon: int | None = None) -> Any:
        """(horizon, D): the frames after the end."""
        return in_kind(data, [mean for (mean,) in self._intervals(data, horizon, None, True)])

    def predict_interval(self, data: Any, horizon: int = 1, level: float = 0.9) -> Any:
        """`predict` as an `Interval` of mean, lower and upper."""
        return in_kind(data, [Interval(*x) for x in self._intervals(data, horizon, level, False)])

    def forecast_interval(self, data: Any, horizon: int | None = None, level: float = 0.9) -> Any:
        """`forecast` as an `Interval` of mean, lower and upper."""
        return in_kind(data, [Interval(*x) for x in self._intervals(data, horizon, level, True)])

    def transform(self, data: Any) -> Any:
        """(T, S): row t is the state after frames 0 to t."""
        self._require_fitted()
        predictor = self.predictor_

        def states(recording: Recording) -> np.ndarray:
            return spool.stacked(
                predictor.dynamics.summary(chunk)
                for view in views(predictor.coding, recording)
                for _, chunk in predictor.states(view.track, view.rows)
            )

        return in_kind(data, [states(recording) for recording in as_recordings(data)])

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

        Horizons are at the model's own rate. Forecasts are made from the fifth frame on.
        `start` is each recording's first judged frame.
        """
        longest, coding, recordings = self._longest, self.predictor_.coding, as_recordings(data)
        chosen = np.array(
            [horizons_within(h, longest)[-1] for h in horizons]
            if horizons is not None
            else range(1, longest + 1)
        )
        if start is None:
            recordings = affordable(recordings, longest)
        tracks = [
            track(coding, r)._replace(first_target=int(clock.ticks(r)[first] * coding.pace(r)))
            for r, first in zip(recordings, start or [0] * len(recordings), strict=True)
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
        longest = self._longest
        return Stream(self.predictor_, longest)
