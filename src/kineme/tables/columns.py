"""Which columns of a table are channels. Time, text and bookkeeping never are."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from kineme.errors import KinemeError
from kineme.recording import Recording, listing
from kineme.tables import timestamps

_BOOKKEEPING = re.compile(
    r"(.*[\W_])?(id|idx|index)|(frame|sample|row)s?[\W_]*(no|nr|num|number)?|#|unnamed: \d+"
    r"|label|class|activity|subject|participant|trial|episode",
    re.IGNORECASE,
)


def recordings_from_table(table: pd.DataFrame, name: str, source: str = "") -> list[Recording]:
    """One recording, or one per episode if time starts again."""
    try:
        frames, channels, times, notes = _sort_columns(table)
        if times is None:
            return [Recording(frames, None, channels, name, None, source, notes)]
        timed = ~np.isnan(times)
        if (untimed := ~timed & ~np.isnan(frames).all(axis=1)).any():
            raise ValueError(f"frame {untimed.argmax()} has values but no time")
        frames, times = frames[timed], times[timed]
        edges = timestamps.episode_edges(times)
    except KinemeError:
        raise
    except ValueError as error:
        raise KinemeError(f"{source or name}: {error}") from error
    episodes = []
    for number, (a, b) in enumerate(pairwise(edges)):
        fps, uneven = timestamps.rate(times[a:b])
        label = name if len(edges) == 2 else f"{name}_{number}"
        episodes.append(Recording(frames[a:b], fps, channels, label, None, source, notes, uneven))
    return episodes


def _sort_columns(
    table: pd.DataFrame,
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray | None, tuple[str, ...]]:
    """The frames, their channels, their times and a note on each column left out."""
    if table.index.dtype.kind in "mM" or timestamps.TITLE.fullmatch(str(table.index.name)):
        table = table.reset_index(allow_duplicates=True)
    titles = ["_".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in table.columns]
    times, kept, notes = None, [], []
    for i, title in enumerate(titles):
        column, shown = table.iloc[:, i], repr(title) if title else i + 1
        if column.dtype.kind == "f" and (infinite := np.isinf(column).fillna(False)).any():
            raise ValueError(f"frame {infinite.argmax()} of channel {shown} is infinite")
        if (clock := timestamps.seconds(column, title)) is not None:
            times, reason = clock if times is None else times, "time"
        elif not (reason := _why_not_a_channel(column, title, i == 0 and not any(titles))):
            kept.append(i)
            continue
        notes.append(f"left out column {shown}: {reason}")
    if not kept:
        raise ValueError(f"has no column of measurements ({listing(notes) or 'it is empty'})")
    channels = tuple(titles[i] or f"column_{i + 1}" for i in kept) if any(titles) else ()
    return table.iloc[:, kept].to_numpy(float, na_value=np.nan), channels, times, tuple(notes)


def _why_not_a_channel(column: pd.Series, title: str, leads_unnamed: bool) -> str:
    if not pd.api.types.is_numeric_dtype(column):
        return "text"
    values = column.dropna().to_numpy(float)
    if not len(values):
        return "" if title else "empty"
    if timestamps.TITLE.fullmatch(title) and timestamps.mostly_rises(values):
        return "time, in no stated unit"
    steps = np.diff(values)
    even = len(steps) > 2 and np.ptp(steps) < 0.15 * steps.mean()
    if (values == values.round()).all() and (
        _BOOKKEEPING.fullmatch(title) or (even and steps[0] == 1)
    ):
        return "an index or id"
    return "rises evenly, like time" if leads_unnamed and even else ""
