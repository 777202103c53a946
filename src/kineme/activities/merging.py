"""Greedy merging of classes, for as long as the prices saved outweigh the fit lost."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from kineme.activities.cost import Cost


class Prices(NamedTuple):
    switch: float
    per_class: float
    label: float

    def of_class(self, duration: np.ndarray) -> np.ndarray:
        """Less a term linear in duration, which no merge changes."""
        return self.per_class * np.sqrt(duration) - self.label * xlogy(duration, duration)


def _ratios(
    statistics: np.ndarray,
    own: np.ndarray,
    i: int,
    others: np.ndarray,
    cost: Cost,
    prices: Prices,
    switches: np.ndarray | float = 0,
) -> np.ndarray:
    """The fit lost over the prices saved by merging class `i` with each of the others."""
    a, b = statistics[i, 0], statistics[others, 0]
    lost = cost(statistics[i] + statistics[others]) - own[i] - own[others]
    saved = prices.of_class(a) + prices.of_class(b) - prices.of_class(a + b)
    return lost / (saved + prices.switch * switches)


def distinctness(statistics: np.ndarray, cost: Cost, prices: Prices) -> np.ndarray:
    """(N,) from 0, for a class on the verge of merging into an earlier one, to 1."""
    own = cost(statistics)
    nearest = [
        _ratios(statistics, own, i, np.arange(i), cost, prices).min() for i in range(1, len(own))
    ]
    return 1 - np.maximum([np.inf, *nearest], 1.01) ** -4.0


def merge(
    statistics: np.ndarray,
    switches: np.ndarray,
    cost: Cost,
    prices: Prices,
    fewest: int,
    most: float,
    known: int = 0,
    pull: float = 1.0,
) -> np.ndarray:
    """(N,) the merged class of each class, given the (N, N) counts of switches between them.

    The first `known` classes never merge with each other. The more of all the classes they are, the
    likelier that the rest are versions of them, so they draw those in up to `pull` times as far.
    """
    statistics, switches = statistics.copy(), (switches + switches.T).astype(float)
    own, label = cost(statistics), np.arange(len(statistics))
    ratio = np.full(switches.shape, np.inf)

    def compare(i: int, others: np.ndarray) -> None:
        ratios = _ratios(statistics, own, i, others, cost, prices, switches[i, others])
        ratios[np.maximum(others, i) < known] = np.inf
        ratio[i, others] = ratio[others, i] = ratios

    for i in range(1, len(label)):
        compare(i, label[:i])
    for count in range(len(label), max(fewest, known), -1):
        keep, drop = np.unravel_index(ratio.argmin(), ratio.shape)
        if ratio[keep, drop] > 1 and count <= most:
            keep, drop = np.unravel_index(ratio[: max(known, 1)].argmin(), ratio.shape)
            if ratio[keep, drop] > pull * known / count:
                break
        statistics[keep] += statistics[drop]
        switches[keep] += switches[drop]
        switches[:, keep] += switches[:, drop]
        own[keep], label[label == drop] = cost(statistics[[keep]])[0], keep
        ratio[drop] = ratio[:, drop] = np.inf
        compare(int(keep), np.setdiff1d(label, keep))
    return np.unique(label, return_inverse=True)[1]
