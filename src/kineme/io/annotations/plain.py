"""Stretches as rows of a plain table: segments.csv, or labels in the same form."""

from collections.abc import Sequence

import pandas as pd

from kineme.io.delimited import read_table
from kineme.io.source import Source
from kineme.io.tidy import unescaped
from kineme.recording import listing

_TEXT = ("recording", "label", "unit", "activity")


def read(source: Source, columns: Sequence[str] = ("label",)) -> pd.DataFrame:
    """Rows with these `columns`, and a start and end in frames or else in seconds."""
    table = read_table(source, as_text=_TEXT)
    table = table.rename(columns=lambda name: name.lower().replace(" ", "_"))
    table = table.loc[:, ~table.columns.duplicated()].dropna(how="all")
    unit = "s" if "start_frame" not in table and "start_s" in table else "frame"
    span = [f"start_{unit}", f"end_{unit}"]
    if lacking := [name for name in (*span, *columns) if name not in table]:
        raise source.fault(f"lacks the columns {listing(lacking)}")
    table = table[[*table.columns.intersection(["recording"]), *span, *columns]].copy()
    for name in table:
        number = name not in _TEXT
        table[name] = (
            pd.to_numeric(table[name], "coerce").astype(float) if number else unescaped(table[name])
        )
    start, end = table[span[0]], table[span[1]]
    valid = (start >= 0) & (end > start) & (end < 2**40) & table.get("recording", start).notna()
    if unit == "frame":
        valid &= (start % 1 == 0) & (end % 1 == 0)
    if not valid.all():
        whole = "whole frames with " * (unit == "frame")
        raise source.fault(
            f"line {valid.idxmin()} needs a recording, and {whole}0 <= {' < '.join(span)}"
        )
    return table.astype(dict.fromkeys(span, int)) if unit == "frame" else table
