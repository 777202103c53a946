"""SPR-DM: a state that sums up the past, and maps from it to the future."""

from typing import Any, Self

import numpy as np

from kineme.dynamics.blend import fit_blend
from kineme.dynamics.interface import Dynamics, Lesson
from kineme.errors import KinemeError, require_count
from kineme.forecasting.forecaster import Forecaster

WINDOW = 50
"""Frames in a training sequence of the paper's operators, unless the horizon needs more."""
MOST_WINDOWS = 2000


class SPRDM(Forecaster):
    """Forecasts frames up to `max_horizon` ahead, with intervals, in the input's own channels.

    Methods take one recording, a list of them or an (N, T, D) array, and answer in kind.

    Parameters
    ----------
    max_horizon : the furthest that it will be asked to see, in frames
    operators : "blend", the default learners, or "paper", the logistic and affine ones
    state_size : the paper's hidden state (20 for motion capture, 50 for video)
    time_input : give the paper's update the time step too
    use_units : fit an `HVGH` too, and read its belief in the unit, phase and activity as it goes
    n_jobs : threads, -1 for one per core; the result does not depend on it
    random_state : the seed
    verbose : show progress
    """

    def __init__(
        self,
        max_horizon: int = 25,
        *,
        operators: str = "blend",
        state_size: int = 20,
        time_input: bool = False,
        use_units: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.max_horizon = max_horizon
        self.operators = operators
        self.state_size = state_size
        self.time_input = time_input
        self.use_units = use_units
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def paper(cls, **parameters: Any) -> Self:
        """The operators and training of the paper's section 5.1."""
        return cls(operators="paper", **parameters)

    def _learn(self, lesson: Lesson, earlier: Any) -> Dynamics:
        if self.operators == "blend":
            return fit_blend(lesson, earlier)
        if self.operators != "paper":
            raise KinemeError(f"operators must be 'blend' or 'paper', not {self.operators!r}")
        require_count("state_size", self.state_size)
        from kineme.networks.operator_training import train

        return train(
            *_windows(lesson), self.state_size, lesson.longest, bool(self.time_input), lesson.rng
        )


def _windows(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """(N, T, F) sequences of one length that overlap by half, and the mask of their real frames."""
    arrays = [part.targets for part in lesson.train]
    length = min(max(WINDOW, 2 * lesson.longest), max(map(len, arrays)))
    pieces = [
        x[t : t + length]
        for x in arrays
        for t in range(0, max(len(x) - length, 0) + 1, length // 2)
    ]
    pieces = pieces[:: -(-len(pieces) // MOST_WINDOWS)]
    windows = np.array([np.pad(x, ((0, length - len(x)), (0, 0))) for x in pieces])
    return windows, np.arange(length) < np.array([[len(x)] for x in pieces])
