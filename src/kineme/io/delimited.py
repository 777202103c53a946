"""Delimited text as people save it: any usual separator and decimal mark, under any title rows."""

import csv
import re
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kineme.errors import KinemeError, KinemeWarning

SNIFFED_LINES = 200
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


def read_table(path: Path, as_text: tuple[str, ...] = ()) -> pd.DataFrame:
    """The table's rows, indexed by line number, with one column for each of the file's."""
    with path.open(encoding="utf-8-sig") as stream:
        layout = _layout(list(islice(stream, SNIFFED_LINES)), path)
    verbatim = [i for i, name in enumerate(layout.names) if name.lower() in as_text]
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            table = pd.read_csv(
                path,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                encoding="utf-8-sig",
                skiprows=layout.first_line,
                names=range(layout.width),
                index_col=False,
                dtype=dict.fromkeys(verbatim, str),
                na_values={i: [""] if i in verbatim else MISSING for i in range(layout.width)},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise KinemeError(f"{path}: its rows are not all alike ({cause})") from error
    table.index += layout.first_line + 1
    table = _without_spacers(table, path)
    for column in table.select_dtypes(exclude=["number", "bool"]).columns.difference(verbatim):
        table[column] = _numbers_if_mostly(table[column], layout, path)
    return table.set_axis(layout.names or [""] * layout.width, axis=1)


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line.rstrip("\n")
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _layout(lines: list[str], path: Path) -> Layout:
    """The dialect under which most of the text is numbers, and where its data begins."""
    late = [line for line in lines if line.strip()][-20:]
    if not late:
        raise KinemeError(f"{path}: is empty")

    def share(dialect: tuple[str, str]) -> float:
        cells = [cell for line in late for cell in _cells(line, dialect[0]) if cell not in MISSING]
        numbers = sum(len(cell) for cell in cells if _NUMBER[dialect[1]].fullmatch(cell))
        return numbers / max(sum(map(len, cells)), 1)

    separator, decimal = max(_DIALECTS, key=share)
    if not share((separator, decimal)):
        raise KinemeError(f"{path}: holds no rows of numbers")
    rows = [_cells(line, separator) for line in lines]
    numeric = [
        {i for i, cell in enumerate(row) if _NUMBER[decimal].fullmatch(cell)} for row in rows
    ]
    sample = [i for i, found in enumerate(numeric) if found][-20:]
    width = Counter(len(rows[i]) for i in sample).most_common(1)[0][0]
    votes = Counter(column for i in sample for column in numeric[i])
    columns = {column for column, count in votes.items() if 2 * count >= max(votes.values())}

    def is_clean(i: int) -> bool:
        others = {rows[i][column] for column in columns - numeric[i] if column < len(rows[i])}
        return len(rows[i]) >= width and others <= set(MISSING) and not _counts_columns(rows[i])

    first = next((i for i, found in enumerate(numeric) if found and is_clean(i)), None)
    if first is None:
        raise KinemeError(f"{path}: holds no rows of numbers")
    # Under a header, a row of numbers with a stray word is faulty data rather than a title.
    top = first
    while top and len(rows[top - 1]) >= width and numeric[top - 1]:
        top -= 1
    if top < first and _header(rows[:top], width)[0]:
        first = top
    names, first = _header(rows[:first], width)
    width = max(width, len(names), *(len(row) for row in rows[first:] if not any(row[width:])))
    if width == 1 and decimal == "," and not names and len(columns) == 1:
        raise KinemeError(
            f"{path}: {late[-1].strip()!r} may be one number or two; give its columns names"
        )
    if width == 1 and decimal == "," and "," in "".join(names):
        return Layout(",", ".", first, _cells(names[0], ","), 2)
    return Layout(separator, decimal, first, names and (names + [""] * width)[:width], width)


def _counts_columns(row: list[str]) -> bool:
    """Whether this is the header 0, 1, 2, ... of a table whose columns had no names."""
    cells = row[1:] if row[0] == "" else row
    return len(cells) > 1 and cells == [str(i) for i in range(len(cells))]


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


def _without_spacers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Drop blank lines. A row of empty cells is a missing frame, unless it stands alone or last."""
    empty = table.isna().all(axis=1).to_numpy()
    if not empty.any():
        return table
    wanted = set(table.index[empty])
    with path.open(encoding="utf-8-sig") as stream:
        text = [line.strip(" \n") for number, line in enumerate(stream, 1) if number in wanted]
    blank, bare = np.zeros((2, len(table)), bool)
    rows = np.flatnonzero(empty)[: len(text)]
    blank[rows], bare[rows] = [not x for x in text], [not x.strip('\t;,| "') for x in text]
    alone = bare & ~blank & ~np.roll(empty, 1) & ~np.roll(empty, -1) & (table.shape[1] > 1)
    last = np.logical_and.accumulate(bare[::-1])[::-1]
    if (inside := alone & ~last)[1:].any():
        line = table.index[1:][inside[1:]][0]
        warnings.warn(
            f"{path}: took lone empty rows, such as line {line}, for spacing; "
            "write NaN for a missing frame",
            KinemeWarning,
            2,
        )
    return table[~(blank | alone | last)]


def _numbers_if_mostly(column: pd.Series, layout: Layout, path: Path) -> pd.Series:
    text = column.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-")
    text = text.mask(text.isin(MISSING))
    valid = text.str.fullmatch(_NUMBER[layout.decimal].pattern, case=False).fillna(False)
    if 2 * (valid | text.str.fullmatch(_NEARLY_A_NUMBER)).sum() <= text.notna().sum() > 0:
        return text
    if (wrong := text.notna() & ~valid).any():
        name = repr(layout.names[column.name]) if layout.names else column.name + 1
        line = wrong.idxmax()
        raise KinemeError(
            f"{path}: line {line}, column {name}: {text[line]!r} is not a plain number "
            f"with {layout.decimal!r} as its decimal mark"
        )
    return text.str.replace(",", ".").astype("Float64").astype(float)
