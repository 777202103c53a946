"""From a table's columns to recordings: time and bookkeeping columns are never channels."""

import re
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd

from kineme.errors import KinemeError
from kineme.recording import Recording, listing

_SECONDS_PER = {
    "s": 1,
    "sec": 1,
    "secs": 1,
    "seconds": 1,
    "ms": 1e-3,
    "msec": 1e-3,
    "millis": 1e-3,
    "milliseconds": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "microseconds": 1e-6,
    "ns": 1e-9,
    "nanoseconds": 1e-9,
    "min": 60,
    "minutes": 60,
}
_TIME = re.compile(
    rf"(?:(?:elapsed|unix|epoch|date)?[\W_]*(?:time[\W_]*(?:stamps?)?|t|ts|stamp|elapsed)|(?=seconds|secs?$|milli))[\W_]*({'|'.join(_SECONDS_PER)})?[\W_]*"
)
_BOOKKEEPING = re.compile(
    r"(.*[\W_])?(id|idx|index)|(frame|sample|row)s?[\W_]*(no|nr|num|number)?|#|unnamed: \d+|label|class|activity|subject|participant|trial|episode"
)


def recordings_from_table(table: pd.DataFrame, name: str, source: str = "") -> list[Recording]:
    """One recording, or one per episode if time starts again."""
    origin = source or name
    if isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex) or _TIME.fullmatch(
        str(table.index.name).lower()
    ):
        table = table.reset_index(allow_duplicates=True)
    titles = ["_".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in table.columns]
    times, kept, notes = None, [], []
    for i, title in enumerate(titles):
        column = table.iloc[:, i]
        clock = _clock(column, title, origin)
        if clock is not None:
            times, reason = clock if times is None else times, "time"
        elif not (reason := _why_not_a_channel(column, title, i, named=any(titles))):
            kept.append(i)
            continue
        notes.append(f"left out column {repr(title) if title else i + 1}: {reason}")
    if not kept:
        raise KinemeError(
            f"{origin}: has no column of measurements ({listing(notes) or 'it is empty'})"
        )
    frames = table.iloc[:, kept].to_numpy(float, na_value=np.nan)
    channels = tuple(titles[i] or f"column_{i + 1}" for i in kept) if any(titles) else ()
    if times is None or len(times) < 2:
        return [Recording(frames, None, channels, name, None, source, tuple(notes))]

    timed = ~np.isnan(times)
    if (untimed := ~timed & ~np.isnan(frames).all(axis=1)).any():
        raise KinemeError(f"{origin}: frame {untimed.argmax()} has values but no time")
    frames, times = frames[timed], times[timed]
    edges = _episode_edges(times, origin)
    episodes = []
    for number, (start, stop) in enumerate(pairwise(edges)):
        fps, uneven = _rate(times[start:stop] - times[start])
        label = name if len(edges) == 2 else f"{name}_{number}"
        episodes.append(
            Recording(frames[start:stop], fps, channels, label, None, source, tuple(notes), uneven)
        )
    return episodes


def _clock(column: pd.Series, title: str, origin: str) -> np.ndarray | None:
    """Seconds, if this is a column of times."""
    named = _TIME.fullmatch(title.lower())
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        steps = np.diff(values[~np.isnan(values)])
        if not named or not len(steps) or np.mean(steps < 0) > 0.1 or not (steps > 0).any():
            return None
        if named[1]:
            return values * _SECONDS_PER[named[1]]
        # Times since 1970 show their unit by their size.
        if (start := np.nanmin(values)) > 5e8:
            return (values - start) / 1000 ** max(int(np.log10(start / 5e8) // 3), 0)
        # Whole steps with no unit may be frames, milliseconds or seconds.
        return None if (steps % 1 == 0).all() or np.median(steps) > 1 else values
    if column.dtype.kind not in "mM":
        text = column.dropna().astype(str)
        if text.empty or not re.search(r"\d:\d\d", text.iloc[-1]):
            return None
        if (column := _parsed_times(column)) is None:
            if named:
                raise KinemeError(
                    f"{origin}: the times in column {title!r}, such as {text.iloc[-1]!r}, cannot be read"
                )
            return None
    return (column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _parsed_times(text: pd.Series) -> pd.Series | None:
    """Of the readings of 01/02, the one under which the recording is shortest."""
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True).str.replace(
        r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True
    )
    readings = []
    for options in (
        {"format": "ISO8601"},
        {"format": "mixed"},
        {"format": "mixed", "dayfirst": True},
    ):
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(text, utc=True, errors="coerce", **options)
        if times.notna().sum() == text.notna().sum():
            readings.append(times)
            if options["format"] == "ISO8601":
                break
    return min(readings, key=lambda x: x.max() - x.min(), default=None)


def _why_not_a_channel(column: pd.Series, title: str, position: int, named: bool) -> str:
    if not pd.api.types.is_numeric_dtype(column):
        return "text"
    values = column.dropna().to_numpy(float)
    if not len(values):
        return "" if title else "empty"
    steps = np.diff(values)
    if _TIME.fullmatch(title.lower()) and np.mean(steps < 0) <= 0.1 if len(steps) else False:
        return "time, in no stated unit"
    if (values % 1 == 0).all() and (
        _BOOKKEEPING.fullmatch(title.lower()) or (len(steps) > 2 and (steps == 1).all())
    ):
        return "an index or id"
    if (
        position == 0
        and not named
        and len(steps) > 2
        and steps.min() > 0
        and np.ptp(steps) < 0.15 * steps.mean()
    ):
        return "rises evenly, like time"
    return ""


def _episode_edges(times: np.ndarray, origin: str) -> list[int]:
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    if np.mean(steps < 0) > 0.5:
        raise KinemeError(f"{origin}: its times run backwards")
    # A step back of a frame or two is jitter.
    return [0, *(np.flatnonzero(steps < -2.5 * usual) + 1), len(times)]


def _rate(times: np.ndarray) -> tuple[float | None, np.ndarray | None]:
    """The frame rate, and the times themselves if the frames are not evenly spaced."""
    if len(times) < 2 or times[-1] <= 0:
        return None, None
    steps = np.diff(times)
    step = times[-1] / len(steps)
    deviation = np.abs(times - step * np.arange(len(times))).max()
    # Stamps that are rounded more coarsely than the frames come repeat, but keep to a line.
    coarse = np.median(steps[steps > 0]) if np.mean(steps == 0) > 0.3 else 0
    if deviation < max(step / 2, coarse):
        return _roundest(1 / step, (2 * deviation + 1e-9) / times[-1]), None
    regular = steps[(steps < 1.75 * np.median(steps[steps > 0])) & ((steps != 0) | (coarse > 0))]
    return _roundest(
        1 / regular.mean(), regular.std() / regular.mean() / len(regular) ** 0.5 + 1e-9
    ), np.maximum.accumulate(times)


def _roundest(value: float, tolerance: float) -> float:
    """The number with the fewest decimals within a relative `tolerance`."""
    candidates = (round(float(value), digits) for digits in range(12))
    return next(
        (x for x in candidates if abs(x - value) <= tolerance * value and x > 0), float(value)
    )
