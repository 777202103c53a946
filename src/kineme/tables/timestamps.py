"""Finding the time in a table, and from it the episodes and their frame rate."""

import re
import warnings

import numpy as np
import pandas as pd

_SECONDS_PER = {
    "min|minutes": 60,
    "s|secs?|seconds": 1,
    "ms|msec|millis|milliseconds": 1e-3,
    "us|µs|microseconds": 1e-6,
    "ns|nanoseconds": 1e-9,
}
_GAP = r"[\W_]*"
_WORD = rf"(?:elapsed|unix|epoch|date)?{_GAP}(?:time{_GAP}(?:stamps?)?|t|ts|stamp|elapsed)"
TITLE = re.compile(rf"(?:{_WORD}|(?=sec|milli)){_GAP}({'|'.join(_SECONDS_PER)})?{_GAP}", re.I)
_CLOCK = r"\d:\d\d"
_SERIAL_DAYS = 30_000, 60_000
"""The years 1982 to 2064, as a spreadsheet counts them."""
_EARLIEST_EPOCH = 5e8
"""In seconds since 1970. Later times show their unit by their size."""


def from_dates(column: pd.Series, title: str) -> np.ndarray | None:
    """The column in seconds, if it holds dates, durations or clock times."""
    named = TITLE.fullmatch(title)
    if column.dtype.kind not in "mM":
        text = column.dropna()
        if text.empty or not re.search(_CLOCK, example := str(text.iloc[len(text) // 2])):
            return None
        column = _from_text(column)
        if column is None and named:
            odd = text[~text.astype(str).str.contains(_CLOCK)]
            example = str(odd.iloc[0]) if len(odd) else example
            raise ValueError(f"the times in {title!r}, such as {example!r}, cannot be read")
        if column is None:
            return None
    return (column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)


def mostly_rises(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps > 0).any() and np.mean(steps < 0) <= 0.1)


def from_numbers(values: np.ndarray, title: str) -> np.ndarray | None:
    """The column in seconds, if it is named like a time and its unit is clear."""
    if not (named := TITLE.fullmatch(title)) or not mostly_rises(values):
        return None
    if unit := named[1]:
        return values * next(x for key, x in _SECONDS_PER.items() if re.fullmatch(key, unit, re.I))
    if (start := np.nanmin(values)) > _EARLIEST_EPOCH:
        return (values - start) / 1000 ** int(np.log10(start / _EARLIEST_EPOCH) // 3)
    # Whole or long steps may be frames, milliseconds or seconds.
    steps = np.diff(values[~np.isnan(values)])
    if _SERIAL_DAYS[0] < start < _SERIAL_DAYS[1] and np.median(steps) < 5e-5:  # no sensor's rate
        return (values - start) * 86_400
    return None if (steps == steps.round()).all() or np.median(steps) > 1 else values


def _from_text(text: pd.Series) -> pd.Series | None:
    """Of the two readings of 01/02, the one under which the recording is shorter."""
    text = text.astype("string").str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    text = text.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)

    def parsed(**options: object) -> list[pd.Series]:
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(text, utc=True, errors="coerce", **options)
        return [times] if times.notna().equals(text.notna()) else []

    readings = parsed(format="ISO8601")
    readings = readings or parsed(format="mixed") + parsed(format="mixed", dayfirst=True)
    return min(readings, key=lambda times: times.max() - times.min(), default=None)


def episode_edges(times: np.ndarray) -> list[int]:
    """Where time starts again. A step back of a frame or two is only jitter."""
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > len(steps) / 2:
        raise ValueError("its times run backwards")
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    return [0, *(np.flatnonzero(steps < -2.5 * usual) + 1), len(times)]


def rate(times: np.ndarray) -> tuple[float | None, np.ndarray | None]:
    """The frame rate, and the times from 0 if the frames are not evenly spaced."""
    times = times - times[0]
    if times[-1] <= 0:
        return None, None
    steps = np.diff(times)
    step, usual = steps.mean(), np.median(steps[steps > 0])
    deviation = np.abs(times - step * np.arange(len(times))).max()
    # Stamps that are rounded more coarsely than the frames come repeat, but keep to a line.
    coarse = np.mean(steps == 0) > 0.3
    if deviation < (usual if coarse else step / 2):
        return roundest(1 / step, 2 * deviation / times[-1]), None
    regular = steps[(steps < 1.75 * usual) & (coarse | (steps > 0))]
    tolerance = regular.std() / regular.mean() / np.sqrt(len(regular))
    return roundest(1 / regular.mean(), tolerance), np.maximum.accumulate(times)


def roundest(value: float, tolerance: float) -> float:
    """The number with the fewest decimals within a relative `tolerance`."""
    candidates = (round(float(value), digits) for digits in range(12))
    close = (x for x in candidates if x > 0 and abs(x / value - 1) <= tolerance + 1e-9)
    return next(close, float(value))
