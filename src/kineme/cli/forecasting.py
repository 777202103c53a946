"""`kineme forecast`."""

from pathlib import Path

import numpy as np
import pandas as pd

from kineme.cli.output import Output, file_digest, fingerprint
from kineme.errors import KinemeError, require_count
from kineme.forecasting.backtest import backtest
from kineme.forecasting.intervals import Interval
from kineme.forecasting.sprdm import SPRDM
from kineme.io.models import load
from kineme.io.reading import read_all
from kineme.io.segments import write_table
from kineme.recording import Recording

FILES = ("forecast.csv", "backtest.csv", "model.kineme")


def forecast(
    files: list[Path],
    horizon: int,
    level: float,
    out: Path,
    fps: float | None,
    saved: Path | None,
    seed: int,
    overwrite: bool,
) -> None:
    require_count("--horizon", horizon)
    model = load(saved, SPRDM) if saved else SPRDM(horizon, random_state=seed)
    recordings = read_all(files, fps, verbose=True)
    run = fingerprint(recordings, (horizon, level, file_digest(saved) if saved else seed))
    with Output(out, FILES, run, overwrite).writing() as scratch:
        if not saved:
            model.set_params(n_jobs=-1, verbose=True).fit(recordings)
        intervals = model.forecast_interval(recordings, horizon, level)
        channels = model.predictor_.coding.kinematics.channels
        tables = [_rows(*pair, channels) for pair in zip(recordings, intervals, strict=True)]
        write_table(pd.concat(tables), scratch / FILES[0])
        _backtest(model, recordings, horizon, refit=not saved).to_csv(scratch / FILES[1])
        model.set_params(n_jobs=None, verbose=False).save(scratch / FILES[2])
    print(f"Wrote {', '.join(FILES)} to {out}")


def _backtest(model: SPRDM, recordings: list[Recording], horizon: int, refit: bool) -> pd.DataFrame:
    try:
        table = backtest(model, recordings, horizon, refit)
    except KinemeError:
        print("There is no backtest: too little is left to fit to once a fifth is held out.")
        return pd.DataFrame(index=pd.Index([], name="horizon"))
    print("Squared error on a held-out fifth of the data, summed over channels (lower is better):")
    print(table.to_string(float_format="%.4g"))
    if not refit:
        print(
            "The saved model was not refitted. If it was trained on these files, this flatters it."
        )
    return table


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
