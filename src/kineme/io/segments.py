"""Tables of labelled stretches: segments.csv, and the true labels that it is scored against."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kineme.errors import KinemeError
from kineme.io.delimited import read_table
from kineme.io.reading import file_faults
from kineme.recording import listing

_FORMULA = r"'*[=+\-@\t\r]"
"""How a cell that a spreadsheet would run begins, or one that looks like such a cell escaped."""


def write_table(table: pd.DataFrame, path: Path) -> None:
    text = table.select_dtypes(exclude="number")
    escaped = {name: text[name].str.replace(f"^(?={_FORMULA})", "'", regex=True) for name in text}
    table.assign(**escaped).to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def read_stretches(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """Rows of `recording`, `start_frame` and `end_frame`, with the other `columns`."""
    with file_faults(path):
        table = read_table(path, as_text=("recording", "label"))
    table = table.rename(columns=lambda name: name.lower().replace(" ", "_"))
    table = table.loc[:, ~table.columns.duplicated()].dropna(how="all")
    wanted = ["recording", "start_frame", "end_frame", *columns]
    if lacking := [name for name in wanted if name not in table]:
        raise KinemeError(f"{path}: lacks the columns {listing(lacking)}")
    start, end = (pd.to_numeric(table[name], errors="coerce").astype(float) for name in wanted[1:3])
    valid = (
        (start >= 0)
        & (end > start)
        & (start % 1 == 0)
        & (end % 1 == 0)
        & (end < 2**40)
        & table["recording"].notna()
    )
    if not valid.all():
        raise KinemeError(
            f"{path}: line {valid.idxmin()} needs a recording, "
            "and whole frames with 0 <= start_frame < end_frame"
        )
    names = table["recording"].str.replace(f"^'(?={_FORMULA})", "", regex=True)
    return table[wanted].assign(
        recording=names, start_frame=start.astype(int), end_frame=end.astype(int)
    )


def per_frame(rows: pd.DataFrame, codes: pd.Series, n_frames: int) -> np.ndarray:
    """(n_frames,) the code of each frame's row; -1 where there is none, or two disagree."""
    labels, disputed = np.full(n_frames, -1), np.zeros(n_frames, bool)
    for start, end, code in zip(
        rows["start_frame"], rows["end_frame"], codes[rows.index], strict=True
    ):
        disputed[start:end] |= (labels[start:end] != -1) & (labels[start:end] != code)
        labels[start:end] = code
    return np.where(disputed, -1, labels)
