"""The paper's baselines, with the interface of `SPRDM`."""

from typing import Any

from kineme.dynamics.hmm import fit_hmm
from kineme.dynamics.interface import Dynamics, Lesson
from kineme.dynamics.linear import Persistence, fit_ridge
from kineme.dynamics.memory import Memory
from kineme.errors import require_count
from kineme.forecasting.forecaster import Forecaster


class Mean(Forecaster):
    """Always the training mean."""

    random_state = None

    def __init__(self, max_horizon: int = 25) -> None:
        self.max_horizon = max_horizon

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        return Persistence(Memory(1), 0.0)


class LastFrame(Mean):
    """Always the last frame. A body keeps its pose, and goes on at its last velocity."""

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        return Persistence(Memory(1), 1.0)


class Linear(Forecaster):
    """LINEAR-`order`: ridge regression on that many frames, tuned for each horizon."""

    random_state = None

    def __init__(self, order: int = 2, max_horizon: int = 25) -> None:
        self.order = order
        self.max_horizon = max_horizon

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        require_count("order", self.order)
        return fit_ridge(self.order, lesson, earlier)


class GaussianHMM(Forecaster):
    """The expected frame under a hidden Markov model with spherical Gaussians."""

    def __init__(self, n_states: int = 20, max_horizon: int = 25, random_state: Any = None) -> None:
        self.n_states = n_states
        self.max_horizon = max_horizon
        self.random_state = random_state

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        require_count("n_states", self.n_states)
        return fit_hmm(self.n_states, lesson.train, lesson.rng)
