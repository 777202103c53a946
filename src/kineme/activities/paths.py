"""Cutting a series into runs: at its change points, or among known classes."""

import numpy as np
from numba import njit


def change_points(values: np.ndarray, price: float, shortest: int, longest: int) -> np.ndarray:
    """The partition with the least squared error about the runs' means, plus a price per run.

    Parameters
    ----------
    values : (T, F)
    shortest, longest : the limits of a run's length; `longest` is at least twice `shortest`

    Returns
    -------
    The first row of each run
    """
    running = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    last_start = np.zeros(len(running), np.int64)
    _cheapest_runs(running, float(price), min(shortest, len(values)), longest, last_start)
    starts = [last_start[-1]]
    while starts[-1]:
        starts.append(last_start[starts[-1]])
    return np.array(starts[::-1])


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _cheapest_runs(
    running: np.ndarray, price: float, shortest: int, longest: int, last_start: np.ndarray
) -> None:
    """For every prefix, the start of the last run of its cheapest partition."""
    size, width = running.shape
    best = np.zeros(size)
    for stop in range(1, size):
        best[stop] = np.inf
        for start in range(max(stop - longest, 0), stop - shortest + 1):
            explained = 0.0
            for f in range(width):
                explained += (running[stop, f] - running[start, f]) ** 2
            cost = best[start] + price - explained / (stop - start)
            if cost < best[stop]:
                best[stop], last_start[stop] = cost, start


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


@njit(nogil=True, cache=True)
def likeliest_path(evidence: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(T,) Viterbi's path, for (T, C) log likelihoods and (C, C) log probabilities."""
    size, classes = evidence.shape
    came_from = np.zeros((size, classes), np.int32)
    before, after = evidence[0].copy(), np.zeros(classes)
    for t in range(1, size):
        for c in range(classes):
            after[c] = -np.inf
            for origin in range(classes):
                if before[origin] + transitions[origin, c] > after[c]:
                    after[c], came_from[t, c] = before[origin] + transitions[origin, c], origin
            after[c] += evidence[t, c]
        before, after = after, before
    path, state = np.zeros(size, np.int64), before.argmax()
    for t in range(size - 1, -1, -1):
        path[t], state = state, came_from[t, state]
    return path
