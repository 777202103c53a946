"""The commands and their options. Each imports its work only when it runs."""

import atexit
import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from platformdirs import user_cache_path
from typer import Argument, Option

from kineme.errors import KinemeError

app = typer.Typer(
    help="Find the repeating units of motion in recordings, group them, and forecast them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Files = Annotated[list[Path], Argument(help="Recordings: files, folders or quoted patterns.")]
Fps = Annotated[float | None, Option(help="Frames per second, in place of what the files say.")]
Channels = Annotated[
    list[str] | None, Option(help="Keep the channels that match, as in 'Left*'; '!*_z' drops some.")
]
Confidence = Annotated[float | None, Option(help="Tracked points below this are missing.")]
Together = Annotated[
    bool, Option("--together", help="Model a file's animals as one, with their relations.")
]
Tier = Annotated[str | None, Option(help="The ELAN tier or BORIS subject to take labels from.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace other results in the folder.")]


@app.callback()
def _start_quickly() -> None:
    # The numerical libraries make millions of lasting objects, which are not worth collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("kineme") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@contextmanager
def _plain_messages() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"warning: {message}", err=True)
        try:
            yield
        except KinemeError as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(1) from error


def _read(
    files: list[Path],
    fps: float | None,
    channels: list[str] | None,
    min_confidence: float | None,
    together: bool,
) -> list[Any]:
    from kineme.io.reading import read_all

    options = {"min_confidence": min_confidence, "together": together}
    return read_all(files, fps, True, channels=channels or (), **options)  # type: ignore[arg-type]


@app.command()
def demo(
    out: Annotated[Path | None, Option(help="Also write the results to this folder.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Segment a generated skeleton, and score the result against its true labels."""
    from kineme.cli import segmenting

    with _plain_messages():
        segmenting.demo(out, overwrite)


@app.command()
def segment(
    files: Files,
    out: Annotated[Path, Option(help="The folder for segments.csv and model.kineme.")],
    fps: Fps = None,
    channels: Channels = None,
    min_confidence: Confidence = None,
    together: Together = False,
    seed: Seed = 0,
    model: Annotated[Path | None, Option(help="Label with this saved model; fit nothing.")] = None,
    units: Annotated[int | None, Option(help="Fix the number of unit classes.")] = None,
    activities: Annotated[int | None, Option(help="Fix the number of activities.")] = None,
    max_units: Annotated[int | None, Option(help="Cap the number of unit classes.")] = None,
    max_activities: Annotated[int | None, Option(help="Cap the number of activities.")] = None,
    unit_seconds: Annotated[float | None, Option(help="How long a unit typically lasts.")] = None,
    activity_seconds: Annotated[
        float | None, Option(help="How long an activity typically lasts.")
    ] = None,
    export: Annotated[
        list[str] | None, Option(help="Also write: frames, parquet, elan, boris, audacity, bvh.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cut recordings into units and activities."""
    from kineme.cli import segmenting

    settings: dict[str, Any] = {
        "n_units": units,
        "n_activities": activities,
        "max_units": max_units,
        "max_activities": max_activities,
        "unit_seconds": unit_seconds,
        "activity_seconds": activity_seconds,
    }
    with _plain_messages():
        if model and any(value is not None for value in settings.values()):
            raise KinemeError(
                "--model fits nothing, so it takes no option that sets counts or durations"
            )
        recordings = _read(files, fps, channels, min_confidence, together)
        settings |= {"fps": fps, "random_state": seed}
        segmenting.segment(recordings, out, model, settings, export or [], overwrite)


@app.command()
def forecast(
    files: Files,
    horizon: Annotated[int, Option(help="How many frames to forecast.")],
    out: Annotated[Path, Option(help="The folder for the forecast, backtest and model.")],
    level: Annotated[
        float, Option(min=0.01, max=0.99, help="What the intervals should cover.")
    ] = 0.9,
    fps: Fps = None,
    channels: Channels = None,
    min_confidence: Confidence = None,
    together: Together = False,
    seed: Seed = 0,
    model: Annotated[Path | None, Option(help="Forecast with this saved model.")] = None,
    export: Annotated[list[str] | None, Option(help="Also write: parquet, bvh.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Forecast the frames after each recording's end, and backtest beside simple baselines."""
    from kineme.cli import forecasting

    with _plain_messages():
        recordings = _read(files, fps, channels, min_confidence, together)
        forecasting.forecast(recordings, horizon, level, out, model, seed, export or [], overwrite)


@app.command()
def score(
    results: Annotated[Path, Argument(help="A folder that `kineme segment` wrote.")],
    labels: Annotated[list[Path], Option(help="A CSV, ELAN, BORIS or Audacity file; repeatable.")],
    tolerance: Annotated[float, Option(help="For boundaries, in seconds.")] = 0.5,
    tier: Tier = None,
    fill: Annotated[bool, Option("--fill", help="Score unlabelled frames as a class.")] = False,
) -> None:
    """Compare results with true labels, beside the paper's random baselines."""
    from kineme.cli import scoring

    with _plain_messages():
        scoring.score(results, labels, tolerance, tier, fill)


@app.command()
def inspect(
    files: Files,
    fps: Fps = None,
    channels: Channels = None,
    min_confidence: Confidence = None,
    together: Together = False,
) -> None:
    """Show what is read from each file, and what is assumed or left out."""
    from kineme.cli import inspecting

    with _plain_messages():
        inspecting.inspect(_read(files, fps, channels, min_confidence, together))
