"""Delimited text as people save it: any usual separator and decimal mark, under any title rows."""

import re
import warnings
from collections import Counter
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from kineme.io.source import Source, cells

MISSING = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None")
_DIALECTS = [(separator, mark) for separator in "\t;,| " for mark in ".,"]
_DIGITS = r"[-+]?([0-9]+M?[0-9]*|M[0-9]+)([eE][-+]?[0-9]+)?|[-+]?inf(inity)?"
_NUMBER = {mark: re.compile(_DIGITS.replace("M", re.escape(mark)), re.IGNORECASE) for mark in ".,"}
_NEARLY_A_NUMBER = r"[-+(]?[0-9]{1,3}([.,' " + "\u00a0\u202f][0-9]{3})*([.,][0-9]+)?[-%)]?"


class Layout(NamedTuple):
    separator: str
    decimal: str
    first_line: int  # of the data, from 0
    names: list[str]  # empty without a header
    width: int


def read_table(source: Source, as_text: tuple[str, ...] = ()) -> pd.DataFrame:
    """The table's rows, indexed by line number, with one column for each of the file's."""
    layout = _layout([line.replace("\N{MINUS SIGN}", "-") for line in source.head], source)
    verbatim = [i for i, name in enumerate(layout.names) if name.lower() in as_text]
    try:
        table = _parsed(source, layout, verbatim, in_parts=True)
    except pd.errors.DtypeWarning:  # a column has words in some parts only
        table = _parsed(source, layout, verbatim, in_parts=False)
    table.index += layout.first_line + 1
    table = _without_spacers(table, source)
    for column in {i for i, x in enumerate(table.dtypes) if x.kind not in "fiub"} - {*verbatim}:
        table[column] = _numbers_if_mostly(table[column], layout, source)
    return table.set_axis(layout.names or [""] * layout.width, axis=1)


def _parsed(source: Source, layout: Layout, verbatim: list[int], in_parts: bool) -> pd.DataFrame:
    missing = {i: [""] if i in verbatim else MISSING for i in range(layout.width)}
    try:
        with warnings.catch_warnings(action="error"), source.binary() as stream:
            return pd.read_csv(
                stream,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                encoding="utf-8-sig",
                skiprows=layout.first_line,
                names=range(layout.width),
                index_col=False,
                dtype=dict.fromkeys(verbatim, str),
                na_values=missing if verbatim else MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=in_parts,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise source.fault(f"its rows are not all alike ({cause})") from error


def _layout(lines: list[str], source: Source) -> Layout:
    """The dialect under which most of the text is numbers, and where its data begins."""
    late = [line for line in lines if line.strip()][-20:]
    if not late:
        raise source.fault("is empty")

    def share(dialect: tuple[str, str]) -> float:
        found = [
            cell for line in late for cell in cells(line, dialect[0])[:32] if cell not in MISSING
        ]
        numbers = sum(len(cell) for cell in found if _NUMBER[dialect[1]].fullmatch(cell))
        # Splitting a date from its time at the space gains nothing.
        return numbers / max(sum(map(len, found)), 1) * (0.9 if dialect[0] == " " else 1)

    text = "".join(late)
    separator, decimal = max((x for x in _DIALECTS if x[0] in text + "\t"), key=share)
    if not share((separator, decimal)):
        raise source.fault("holds no rows of numbers")
    rows = [cells(line, separator) for line in lines]

    @cache
    def numeric(i: int) -> set[int]:
        return {j for j, cell in enumerate(rows[i]) if _NUMBER[decimal].fullmatch(cell)}

    sample = list(islice(filter(numeric, reversed(range(len(rows)))), 20))[::-1]
    width = Counter(len(rows[i]) for i in sample).most_common(1)[0][0]
    votes = Counter(column for i in sample for column in numeric(i))
    columns = {column for column, count in votes.items() if 2 * count >= max(votes.values())}

    def is_clean(i: int) -> bool:
        others = {rows[i][column] for column in columns - numeric(i) if column < len(rows[i])}
        return len(rows[i]) >= width and others <= set(MISSING) and not _counts_columns(rows[i])

    first = next((i for i in range(len(rows)) if numeric(i) and is_clean(i)), None)
    if first is None:
        raise source.fault("holds no rows of numbers")
    # Under a header, a row of numbers with a stray word is faulty data rather than a title.
    top = first
    while top and len(rows[top - 1]) >= width and numeric(top - 1):
        top -= 1
    if top < first and _header(rows[:top], width)[0]:
        first = top
    names, first = _header(rows[:first], width)
    width = max(width, len(names), *(len(row) for row in rows[first:] if not any(row[width:])))
    if width == 1 and decimal == "," and not names and len(columns) == 1:
        raise source.fault(f"{late[-1].strip()!r} may be one number or two; give its columns names")
    if width == 1 and decimal == "," and "," in "".join(names):
        names = cells(names[0], ",")
        return Layout(",", ".", first, names, len(names))
    return Layout(separator, decimal, first, names and (names + [""] * width)[:width], width)


def _counts_columns(row: list[str]) -> bool:
    """Whether this is the header 0, 1, 2, ... of a table whose columns had no names."""
    names = row[1:] if row[0] == "" else row
    return len(names) > 1 and names == [str(i) for i in range(len(names))]


def _header(above: list[list[str]], width: int) -> tuple[list[str], int]:
    """The names among the rows above the numbers, and the line on which the data begins."""
    first = len(above)
    while first and len(above[first - 1]) >= width and set(above[first - 1]) <= set(MISSING):
        first -= 1  # frames in which everything is missing
    filled = [row for row in above[:first] if any(row)]
    if filled and filled[-1][0].startswith("#"):
        filled[-1] = (
            filled[-1][1:]
            if filled[-1][0] == "#" and len(filled[-1]) > width
            else [filled[-1][0].lstrip("# "), *filled[-1][1:]]
        )
    names: list[str] = []
    for row in reversed(filled):
        named = [cell for cell in row if cell]
        if len(row) < width or 2 * len(named) < width or (names and len(named) == 1):
            break
        # Rows of units repeat themselves; names do not.
        if not names or len(set(named)) >= len(set(names) - {""}):
            names = row
    spelled = any(map(any, above[first:]))
    return names, first if names or spelled or not filled else len(above)


def _without_spacers(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Drop blank lines. A row of empty cells is a missing frame, unless it stands alone or last."""
    empty = table[0].isna().to_numpy(copy=True)
    empty[empty] = table[empty].isna().all(axis=1) if empty.any() else False
    if not empty.any():
        return table
    wanted = set(table.index[empty])
    text = [line.strip(" \n") for number, line in enumerate(source.lines(), 1) if number in wanted]
    blank, bare = np.zeros((2, len(table)), bool)
    rows = np.flatnonzero(empty)[: len(text)]
    blank[rows], bare[rows] = [not x for x in text], [not x.strip('\t;,| "') for x in text]
    alone = bare & ~blank & ~np.roll(empty, 1) & ~np.roll(empty, -1) & (table.shape[1] > 1)
    last = np.logical_and.accumulate(bare[::-1])[::-1]
    if (inside := alone & ~last)[1:].any():
        line = table.index[1:][inside[1:]][0]
        source.warn(
            f"took lone empty rows, such as line {line}, for spacing; write NaN for a missing frame"
        )
    return table[~(blank | alone | last)]


def _numbers_if_mostly(column: pd.Series, layout: Layout, source: Source) -> pd.Series:
    text = column.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
    text = text.mask(text.isin(MISSING))
    valid = text.str.fullmatch(_NUMBER[layout.decimal].pattern, case=False).fillna(False)
    if 2 * (valid | text.str.fullmatch(_NEARLY_A_NUMBER)).sum() <= text.notna().sum() > 0:
        return text
    if (wrong := text.notna() & ~valid).any():
        name = repr(layout.names[column.name]) if layout.names else column.name + 1
        line = wrong.idxmax()
        raise source.fault(
            f"line {line}, column {name}: {text[line]!r} is not a plain number "
            f"with {layout.decimal!r} as its decimal mark"
        )
    return text.str.replace(",", ".").astype("Float64").astype(float)
