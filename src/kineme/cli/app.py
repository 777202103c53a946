"""The commands and their options. Each imports its work only when it runs."""

import atexit
import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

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
    overwrite: Overwrite = False,
) -> None:
    """Cut recordings into units and activities."""
    from kineme.cli import segmenting

    settings = {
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
        segmenting.segment(files, out, fps, model, {**settings, "random_state": seed}, overwrite)


@app.command()
def forecast(
    files: Files,
    horizon: Annotated[int, Option(help="How many frames to forecast.")],
    out: Annotated[Path, Option(help="The folder for the forecast, backtest and model.")],
    level: Annotated[
        float, Option(min=0.01, max=0.99, help="What the intervals should cover.")
    ] = 0.9,
    fps: Fps = None,
    seed: Seed = 0,
    model: Annotated[Path | None, Option(help="Forecast with this saved model.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Forecast the frames after each recording's end, and backtest beside simple baselines."""
    from kineme.cli import forecasting

    with _plain_messages():
        forecasting.forecast(files, horizon, level, out, fps, model, seed, overwrite)


@app.command()
def score(
    results: Annotated[Path, Argument(help="A folder that `kineme segment` wrote.")],
    labels: Annotated[Path, Option(help="A CSV of recording, start_frame, end_frame and label.")],
    tolerance: Annotated[float, Option(help="For boundaries, in seconds.")] = 0.5,
) -> None:
    """Compare results with true labels, beside the paper's random baselines."""
    from kineme.cli import scoring

    with _plain_messages():
        scoring.score(results, labels, tolerance)


@app.command()
def inspect(files: Files, fps: Fps = None) -> None:
    """Show what is read from each file, and what is assumed or left out."""
    from kineme.cli import inspecting

    with _plain_messages():
        inspecting.inspect(files, fps)
