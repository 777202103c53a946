"""`kineme forecast`."""

import operator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from kineme.cli import exports
from kineme.cli.output import Output, file_digest, fingerprint
from kineme.corpus import Corpus
from kineme.errors import require_count
from kineme.estimator import threads
from kineme.forecasting.backtest import Trial, attempted
from kineme.forecasting.intervals import Interval
from kineme.forecasting.sprdm import SPRDM
from kineme.io.models import load
from kineme.io.tidy import write_table
from kineme.io.writing import write
from kineme.recording import Recording
from kineme.report.forecasts import forecasts_page

FILES = ("forecast.csv", "backtest.csv", "model.kineme", "report.html")


def forecast(
    recordings: list[Recording],
    horizon: int,
    level: float,
    out: Path,
    saved: Path | None,
    seed: int,
    export: list[str],
    overwrite: bool,
) -> None:
    require_count("--horizon", horizon)
    model = load(saved, SPRDM) if saved else SPRDM(horizon, random_state=seed)
    kinds = exports.chosen(export, exports.OF_FORECASTS, recordings[0])
    run = fingerprint(
        Corpus(recordings).digest, horizon, level, file_digest(saved) if saved else seed
    )
    with Output(out, FILES, run, overwrite).writing() as scratch:
        longest = min(horizon, model.set_params(n_jobs=-1).max_horizon)
        work = [
            partial(attempted, model if saved else clone(model), recordings, longest, not saved)
        ]
        work += [] if saved else [partial(model.set_params(verbose=True).fit, recordings)]
        with threads(-1) as pool:  # neither fit keeps two cores busy alone
            trial, *_ = pool(operator.call, work)
        intervals = model.forecast_interval(recordings, horizon, level)
        channels = model.predictor_.coding.kinematics.channels
        tables = [_rows(*pair, channels) for pair in zip(recordings, intervals, strict=True)]
        write_table(tables, scratch / FILES[0])
        if "parquet" in kinds:
            write_table(tables, scratch / "forecast.parquet")
        names = exports.file_names([r.name for r in recordings]) if "bvh" in kinds else []
        for name, recording, (mean, _, _) in zip(names, recordings, intervals, strict=False):
            write(
                recording.changed(frames=mean, channels=channels), scratch / f"{name}.forecast.bvh"
            )
        _print(trial, refitted=not saved)
        errors = trial.errors if trial else pd.DataFrame(index=pd.Index([], name="horizon"))
        errors.to_csv(scratch / FILES[1])
        page = forecasts_page(model, recordings, horizon, level, trial)
        (scratch / FILES[3]).write_text(page, "utf-8")
        model.set_params(n_jobs=None, verbose=False).save(scratch / FILES[2])


def _print(trial: Trial | None, refitted: bool) -> None:
    if trial is None:
        print("There is no backtest: too little is left to fit to once a fifth is held out.")
        return
    print("Squared error on a held-out fifth of the data, summed over channels (lower is better):")
    print(trial.errors.to_string(float_format="%.4g"))
    if not refitted:
        print(
            "The saved model was not refitted. If it was trained on these files, this flatters it."
        )


def _rows(recording: Recording, interval: Interval, channels: tuple[str, ...]) -> pd.DataFrame:
    horizons = np.arange(1, len(interval.mean) + 1).repeat(len(channels))
    fps = recording.fps or np.nan
    end = (len(recording) - 1) / fps if recording.times is None else recording.times[-1]
    return pd.DataFrame(
        {
            "recording": recording.name,
            "horizon": horizons,
            "frame": len(recording) - 1 + horizons,
            "time_s": end + horizons / fps,
            "channel": channels * len(interval.mean),
            "forecast": interval.mean.ravel(),
            "lower": interval.lower.ravel(),
            "upper": interval.upper.ravel(),
        }
    )
