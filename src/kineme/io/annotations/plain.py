"""Stretches as rows of a plain table: segments.csv, or labels in the same form."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from kineme.io import workbook
from kineme.io.delimited import read_table
from kineme.io.source import Source, cells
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


def read_segments(results: Path) -> pd.DataFrame:
    """The segments.csv of a folder of results, with its classes as text."""
    source = Source(results / "segments.csv" if results.is_dir() else results)
    with source.faults():
        table = read(source, ["start_s", "end_s", "unit", "activity"])
    if (
        not {"recording", "start_frame"} <= {*table}
        or not (table["end_s"] > table["start_s"]).all()
    ):
        raise source.fault("needs recordings, frames and times, with each end_s after its start_s")
    return table.sort_values(["recording", "start_frame"], ignore_index=True)


def read_groups(path: Path, column: str = "group") -> dict[str, str]:
    """Each recording's entry in `column`, from a table with those two under any title rows."""
    with (source := Source(path)).faults():
        lines = list(
            (workbook.sheets(path)[0] if source.suffix in workbook.SUFFIXES else source).lines()
        )
    for top, separator in product(range(min(len(lines), 30)), "\t;,"):
        if {"recording", column} <= {*(names := cells(lines[top].lower(), separator))}:
            rows = [dict(zip(names, cells(x, separator), strict=False)) for x in lines[top + 1 :]]
            table = pd.DataFrame(rows, columns=["recording", column]).replace("", None).dropna()
            table = table.apply(unescaped).drop_duplicates()
            if (twice := table["recording"].duplicated()).any():
                name = table["recording"][twice].iloc[0]
                raise source.fault(f"puts {name!r} in two {column}s")
            return dict(table.itertuples(index=False))
    raise source.fault(f"needs the columns 'recording' and {column!r}")
