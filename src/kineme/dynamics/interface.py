"""What every learner is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

WARM_UP = 4
"""Forecasts are judged from this frame on, when every learner has some history."""


class Part(NamedTuple):
    """One stretch of features, to learn from or to be judged on."""

    inputs: np.ndarray  # (T, F) missing values filled from the past
    targets: np.ndarray  # (T, F) missing values filled from both sides
    first_target: int = 0  # earlier frames are context only


class Lesson(NamedTuple):
    """No target of `validation` is a frame of `train`. A refit has everything in `train`."""

    train: list[Part]
    validation: list[Part]
    longest: int  # horizon
    rng: np.random.Generator
    pool: Callable  # a parallel `map`


class Dynamics(Protocol):
    """SPR-DM's operators: A and B in `update`, D and C in `predict`."""

    def update(self, state: np.ndarray | None, frame: np.ndarray) -> np.ndarray:
        """The (S,) state after one more frame; there is none before the first."""

    def states(self, frames: np.ndarray, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """For each chunk of rows, in time order, what `update` holds after those frames."""

    def summary(self, states: np.ndarray) -> np.ndarray:
        """The states as features for other learners, without their bookkeeping."""

    def predict(self, states: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        """(N, len(horizons), F) the frames so far after the last that each state has seen."""
