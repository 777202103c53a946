"""Cutting a stretch into bouts: with a class of its own for each, or among known classes."""

import numpy as np
from numba import njit

from kineme.activities.cost import Cost


def change_points(
    blocks: np.ndarray, cost: Cost, price: float, shortest: int, longest: int
) -> np.ndarray:
    """The cheapest partition of rows of statistics into runs, as the index of each row's run."""
    size = len(blocks)
    running = np.vstack([np.zeros(blocks.shape[1]), blocks.cumsum(axis=0)])
    best, previous = np.full(size + 1, np.inf), np.zeros(size + 1, int)
    best[0] = 0
    starts = np.zeros(0, int)
    for stop in range(min(shortest, size), size + 1):
        starts = np.append(starts[starts >= stop - longest], max(stop - shortest, 0))
        totals = best[starts] + cost(running[stop] - running[starts])
        best[stop], previous[stop] = totals.min() + price, starts[totals.argmin()]
        # A start that trails by the price of a cut cannot catch up (Killick et al.'s PELT).
        starts = starts[(totals <= best[stop] + price) | (starts >= stop - 2 * shortest)]
    opens, stop = np.zeros(size, int), size
    while stop := previous[stop]:
        opens[stop] = 1
    return opens.cumsum()


def best_path(costs: np.ndarray, price: float, shortest: int) -> np.ndarray:
    """(T,) the cheapest classes for (T, C) costs, given a price per switch and a shortest bout."""
    running = np.vstack([np.zeros(costs.shape[1]), costs.cumsum(axis=0)])
    last_bout = np.zeros((len(running), 2), np.int64)
    _cheapest_bouts(running, float(price), shortest, last_bout)
    path, stop = np.empty(len(costs), np.int64), len(costs)
    while stop:
        start, label = last_bout[stop]
        path[start:stop], stop = label, start
    return path


@njit(nogil=True, cache=True)
def _cheapest_bouts(
    running: np.ndarray, price: float, shortest: int, last_bout: np.ndarray
) -> None:
    """For every prefix, the start and class of the last bout on its cheapest path."""
    size, classes = running.shape
    best, before, start = np.zeros(size), np.zeros(classes), np.zeros(classes)
    for stop in range(1, size):
        best[stop], cut = np.inf, stop - shortest
        for c in range(classes):
            if cut >= shortest and best[cut] + price - running[cut, c] < before[c]:
                before[c], start[c] = best[cut] + price - running[cut, c], cut
            if before[c] + running[stop, c] < best[stop]:
                best[stop] = before[c] + running[stop, c]
                last_bout[stop, 0], last_bout[stop, 1] = start[c], c
