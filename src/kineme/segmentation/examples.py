"""A user's labels, one per frame, as classes and as windows of examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kineme.errors import KinemeError
from kineme.recording import Recording
from kineme.sampling import Window, windows

EXAMPLE_FRAMES = 2**17
"""Over all labels."""


def coded(labels: Sequence[Any], lengths: Sequence[int]) -> tuple[list[str], list[np.ndarray]]:
    """The names, and each frame's index into them. None, NaN, "" and -1 are no label: -1."""
    if len(labels) != len(lengths) or any(
        x is not None and len(x) != n for x, n in zip(labels, lengths, strict=True)
    ):
        raise KinemeError("labels must have one entry for each frame of each recording")
    columns = [pd.Categorical([] if x is None else x).remove_unused_categories() for x in labels]
    spelled = [[_spelled(name) for name in column.categories] for column in columns]
    if not (names := sorted({name for each in spelled for name in each} - {"", "-1"})):
        raise KinemeError("labels has no label in it")
    codes = (np.append(pd.Index(names).get_indexer(x), -1) for x in spelled)
    return names, [
        code[column.codes] if len(column) else np.full(n, -1)
        for code, column, n in zip(codes, columns, lengths, strict=True)
    ]


def _spelled(name: Any) -> str:
    return str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)


def examples_of(labels: Sequence[Any], recordings: list[Recording]) -> dict[str, list[Window]]:
    """For each name, its runs of frames, or an even excerpt of them."""
    names, codes = coded(labels, [len(r) for r in recordings])
    runs: list[list[Window]] = [[] for _ in names]
    for i, code in enumerate(codes):
        starts = np.flatnonzero(np.diff(code, prepend=-2)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(code)], strict=True):
            if code[start] >= 0:
                runs[code[start]].append(Window(i, start, stop))
    return {
        name: [
            Window(each[i].recording, each[i].start + start, each[i].start + stop)
            for i, start, stop in windows(
                [x.stop - x.start for x in each], EXAMPLE_FRAMES // len(names), 8
            )
        ]
        for name, each in zip(names, runs, strict=True)
    }
