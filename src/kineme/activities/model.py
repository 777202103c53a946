"""The fitted activities: a Gaussian for each over the description, and a price for each switch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from kineme.activities.bouts import Bouts
from kineme.activities.description import Describer
from kineme.activities.matching import SHRINKAGE, squared_distances, whitening
from kineme.activities.paths import best_path

SWITCH_PRICE = 2.0
"""In memories, times the variance within an activity."""


@dataclass(frozen=True)
class Activities:
    """The classes share one covariance, which holds the differences between subjects too.

    So the directions in which people differ count for little, and a new person can be labelled.

    Attributes
    ----------
    whitening : (F, F) of that covariance
    centres : (C, F) the whitened mean of each class
    switch_price : in memories, times the variance within a class
    """

    describer: Describer
    whitening: np.ndarray
    centres: np.ndarray
    switch_price: float = SWITCH_PRICE

    @classmethod
    def fit(
        cls, describer: Describer, bouts: Bouts, classes: np.ndarray, required: int = 0
    ) -> Self:
        """From all the bouts, given the (B,) class of each, or -1 for one that has none.

        A class that no bout would switch to is left out, unless it is among the first `required`.
        For those, the price of a switch falls as far as it must.
        """
        model = cls._of_classes(describer, bouts, classes)
        gains = model._best_gains(bouts)
        price = np.min(gains[:required] / 4, initial=SWITCH_PRICE)
        kept = (gains > price) | (np.arange(len(model)) < max(required, 1))
        return cls(describer, model.whitening, model.centres[kept], float(price))

    @classmethod
    def _of_classes(cls, describer: Describer, bouts: Bouts, classes: np.ndarray) -> Self:
        members, classes = bouts[classes >= 0], classes[classes >= 0]
        totals = np.zeros((classes.max() + 1, members.means.shape[1]))
        np.add.at(totals, classes, members.means * members.durations[:, None])
        means = totals / np.bincount(classes, members.durations)[:, None]
        residuals = members.means - means[classes]
        between = (residuals.T * members.movement) @ residuals / max(members.movement.sum(), 1e-6)
        covariance = bouts.covariance + between
        matrix = whitening(covariance, SHRINKAGE, covariance)
        return cls(describer, matrix, means @ matrix)

    def _best_gains(self, bouts: Bouts) -> np.ndarray:
        """(C,) the most that any bout saves by being in a class, rather than in the next best."""
        costs = squared_distances(bouts.means @ self.whitening, self.centres)
        costs = np.pad(costs, ((0, 0), (0, 1)), constant_values=np.inf)
        best, second = np.partition(costs, 1, axis=1)[:, :2].T
        gains = np.zeros(len(self))
        np.maximum.at(gains, costs.argmin(axis=1), (second - best) * bouts.durations)
        return gains

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def memory(self) -> float:
        """In frames."""
        return self.describer.memory

    def label(self, components: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Label one unbroken stretch.

        Parameters
        ----------
        components : (T, N) at the describer's frame rate, with nothing missing

        Returns
        -------
        activities : (T,) none lasts less than a memory, unless the stretch does
        confidence : (T,) from 0 to 1, how far the nearby frames favour that activity
        strangeness : (T,) the squared distance from it
        """
        costs = squared_distances(self.describer(components).values @ self.whitening, self.centres)
        steps_per_memory = self.describer.steps_per_memory
        shortest = max(round(steps_per_memory), 1)
        path = best_path(costs, self.switch_price * steps_per_memory, shortest)
        nearby = uniform_filter1d(costs, 2 * shortest + 1, axis=0, mode="nearest")
        own = np.arange(len(path)), path
        confidence = softmax(-nearby, axis=1)[own]
        steps = np.arange(len(components)) // self.describer.filters.step
        return path[steps], confidence[steps], costs[own][steps]
