"""Which columns of a table are channels. Time, text and bookkeeping never are."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from kineme import spool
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
        frames, channels, times, notes = _sort_columns(widened(table, {}))
        if times is None:
            return [Recording(frames, None, channels, name, None, source, notes)]
        timed = ~np.isnan(times)
        if not timed.all():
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


def widened(table: pd.DataFrame, names: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """With a column for each element of a column of arrays, under its `names` if they fit."""
    if not (table.dtypes == np.dtype(object)).any():
        return table
    parts = []
    for title, column in table.items():
        filled = column.dropna() if column.dtype == object else column[:0]
        arrays = len(filled) and isinstance(filled.iloc[0], np.ndarray | list)
        if not arrays or np.asarray(filled.iloc[0]).dtype.kind not in "fiub":
            parts.append(column)
            continue
        width = np.size(filled.iloc[0])
        if any(np.size(cell) != width for cell in filled):
            raise ValueError(f"the arrays in column {title!r} differ in length")
        values = np.full((len(column), width), np.nan)
        values[column.notna()] = np.array(filled.tolist()).reshape(len(filled), width)
        own = names.get(title, ())
        titles = [f"{title}.{x}" for x in (own if len(set(own)) == width else range(width))]
        parts.append(pd.DataFrame(values, table.index, [title] if width == 1 else titles))
    return pd.concat(parts, axis=1)


def _sort_columns(
    table: pd.DataFrame,
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray | None, tuple[str, ...]]:
    """The frames, their channels, their times and a note on each column left out."""
    if table.index.dtype.kind in "mM" or timestamps.TITLE.fullmatch(str(table.index.name)):
        table = table.reset_index(allow_duplicates=True)
    titles = ["_".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in table.columns]
    numeric = [i for i, x in enumerate(table.dtypes) if pd.api.types.is_numeric_dtype(x)]
    numbers, rows = table.iloc[:, numeric], spool.blocks(len(table), len(numeric))
    values = spool.stacked(numbers.iloc[x].to_numpy(float, na_value=np.nan) for x in rows)
    place, times, kept, notes = {i: j for j, i in enumerate(numeric)}, None, [], []
    for i, title in enumerate(titles):
        shown = repr(title) if title else i + 1
        if i not in place:
            clock, reason = timestamps.from_dates(table.iloc[:, i], title), "text"
        elif (infinite := np.isinf(column := values[:, place[i]])).any():
            raise ValueError(f"frame {infinite.argmax()} of channel {shown} is infinite")
        else:
            clock = timestamps.from_numbers(column, title)
            reason = _why_not_a_channel(column, title, i == 0 and not any(titles))
        if clock is not None:
            times, reason = clock if times is None else times, "time"
        if reason:
            notes.append(f"left out column {shown}: {reason}")
        else:
            kept.append(i)
    if not kept:
        raise ValueError(f"has no column of measurements ({listing(notes) or 'it is empty'})")
    channels = tuple(titles[i] or f"column_{i + 1}" for i in kept) if any(titles) else ()
    frames = spool.columns(values, [place[i] for i in kept])
    return frames, channels, times, tuple(notes)


def _why_not_a_channel(column: np.ndarray, title: str, leads_unnamed: bool) -> str:
    if title and len(column) and column[0] % 1 > 0 and not timestamps.TITLE.fullmatch(title):
        return ""
    values = column[~np.isnan(column)]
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
