"""Whether a forecaster earns its keep: its error by horizon beside the baselines'."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from kineme.errors import KinemeError
from kineme.estimator import threads
from kineme.forecasting.baselines import GaussianHMM, LastFrame, Linear, Mean
from kineme.forecasting.forecaster import Forecaster
from kineme.forecasting.splitting import affordable, first_held_out
from kineme.inputs import as_recordings
from kineme.recording import Recording


class Trial(NamedTuple):
    errors: pd.DataFrame
    model: Forecaster  # the one that was judged
    held_out: list[tuple[Recording, int]]  # each with its first judged frame


def backtest(
    model: Forecaster, data: Any, horizon: int | None = None, refit: bool = True
) -> pd.DataFrame:
    """Squared errors on a held-out fifth of the data, one row for each doubling of the horizon.

    The baselines are fitted to the rest, and so is a copy of `model` unless `refit` is false.
    """
    return _trial(model, as_recordings(data), horizon or model.max_horizon, refit).errors


def attempted(
    model: Forecaster, recordings: list[Recording], longest: int, refit: bool
) -> Trial | None:
    """None if too little is left to fit to."""
    try:
        return _trial(model, recordings, longest, refit)
    except KinemeError:
        return None


def _trial(model: Forecaster, recordings: list[Recording], longest: int, refit: bool) -> Trial:
    recordings = affordable(recordings, longest)
    cuts = first_held_out(list(map(len, recordings)), longest)
    train = [r.part(0, cut) for r, cut in zip(recordings, cuts, strict=True) if cut]
    judged, starts = zip(
        *((r, cut) for r, cut in zip(recordings, cuts, strict=True) if cut < len(r)), strict=True
    )
    baselines = {
        "LINEAR-2": Linear(2, longest),
        "LINEAR-5": Linear(5, longest),
        "HMM": GaussianHMM(max_horizon=longest, random_state=0),
        "last frame": LastFrame(longest),
        "mean": Mean(longest),
    }
    models = {type(model).__name__: clone(model) if refit else model, **baselines}
    horizons = sorted({*(2**j for j in range(longest.bit_length())), longest})

    def judge(each: Forecaster) -> np.ndarray:
        return (each if each is model else each.fit(train)).errors(judged, horizons, starts)

    with threads(model.n_jobs) as pool:
        errors = dict(zip(models, pool(judge, models.values()), strict=True))
    table = pd.DataFrame(errors, pd.Index(horizons, name="horizon"))
    return Trial(table, models[type(model).__name__], list(zip(judged, starts, strict=True)))
