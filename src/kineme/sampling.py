"""Even excerpts of data that is too long to learn from whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kineme.recording import Recording


class Window(NamedTuple):
    recording: int
    start: int
    stop: int


def windows(lengths: Sequence[int], size: int, pieces: int) -> list[Window]:
    """At most about `size` frames, in `pieces` even runs that are cut where a recording ends."""
    edges = np.cumsum([0, *lengths])
    if edges[-1] <= size:
        return [Window(i, 0, int(length)) for i, length in enumerate(lengths)]
    found, width = [], size // pieces
    for start in np.linspace(0, edges[-1] - width, pieces).astype(int):
        first, last = edges.searchsorted([start, start + width - 1], "right") - 1
        for i in range(first, last + 1):
            low, high = max(start, edges[i]), min(start + width, edges[i + 1])
            found.append(Window(i, int(low - edges[i]), int(high - edges[i])))
    return found


def excerpt(recordings: Sequence[Recording], size: int, pieces: int) -> list[Recording]:
    chosen = windows([len(r) for r in recordings], size, pieces)
    return [recordings[i].part(start, stop) for i, start, stop in chosen]
