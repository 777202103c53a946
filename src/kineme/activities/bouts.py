"""Bouts: the stretches between the change points of a description, and their statistics."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kineme.activities.description import Description
from kineme.activities.paths import change_points

CUT_PRICE = 0.75
"""In memories, times the description's variance."""
LONGEST_BOUT = 12
"""In memories. The pieces of a longer bout come together again when they are grouped."""


@dataclass(frozen=True)
class Bouts:
    """All that the activity model needs of some data. Bouts of different data add.

    Attributes
    ----------
    means : (B, F) each bout's mean description
    durations, movement : (B,) the memories that it lasts, and those of them that are not rest
    runs : (B,) 1, or more where one row stands for bouts that were grouped
    follows : (B,) whether it comes directly after the bout before it
    subjects : (B,) who performed it
    labels : (B,) the class that a user gave it, or -1
    places : (B,) numbers that put the bouts in the order of the data
    scatter : (F, F) of the moving steps about their bouts' means, summed over memories
    """

    means: np.ndarray
    durations: np.ndarray
    movement: np.ndarray
    runs: np.ndarray
    follows: np.ndarray
    subjects: np.ndarray
    labels: np.ndarray
    places: np.ndarray
    scatter: np.ndarray

    @classmethod
    def cut(cls, description: Description, steps_per_memory: float) -> Self:
        """The bouts of one unbroken stretch, none shorter than a memory unless the stretch is."""
        values, moving = description
        shortest = max(round(steps_per_memory), 1)
        price = CUT_PRICE * steps_per_memory
        starts = change_points(values, price, shortest, LONGEST_BOUT * shortest)
        lengths = np.diff(starts, append=len(values))
        means = np.add.reduceat(values, starts) / lengths[:, None]
        residuals = (values - means.repeat(lengths, axis=0))[moving]
        scatter = residuals.T @ residuals / steps_per_memory
        return cls(
            means=means,
            durations=lengths / steps_per_memory,
            movement=np.add.reduceat(moving.astype(int), starts) / steps_per_memory,
            runs=np.ones(len(starts)),
            follows=starts > 0,
            subjects=np.zeros(len(starts), int),
            labels=np.full(len(starts), -1),
            places=np.zeros(len(starts), int),
            # Multiples of a power of two have exact sums, which are the same in any order.
            scatter=np.round(scatter * 2.0**20) / 2.0**20,
        )

    @classmethod
    def none(cls, width: int) -> Self:
        numbers, flags, integers = np.zeros(0), np.zeros(0, bool), np.zeros(0, int)
        means, scatter = np.zeros((0, width)), np.zeros((width, width))
        return cls(means, numbers, numbers, numbers, flags, integers, integers, integers, scatter)

    def __len__(self) -> int:
        return len(self.means)

    def __add__(self, other: Self) -> Self:
        joined = {
            name: np.concatenate([values, getattr(other, name)])
            for name, values in self._per_bout().items()
        }
        return replace(self, scatter=self.scatter + other.scatter, **joined)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        """Some of the bouts, with the scatter of all."""
        return replace(self, **{name: values[rows] for name, values in self._per_bout().items()})

    def _per_bout(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in vars(self).items() if name != "scatter"}

    def tagged(self, **values: int) -> Self:
        """With one value of a field, such as `subjects`, for every bout."""
        return replace(self, **{name: np.full(len(self), x) for name, x in values.items()})

    def by_subject(self) -> Self:
        """In the order of their subjects, and of time."""
        return self[np.lexsort([self.places, self.subjects])]

    @property
    def covariance(self) -> np.ndarray:
        """(F, F) of a moving step about its bout's mean."""
        return self.scatter / max(self.movement.sum(), 1e-6) + 1e-9 * np.eye(len(self.scatter))
