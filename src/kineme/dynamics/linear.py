"""The paper's simple baselines: the mean, the last frame, and ridge regression on a few frames."""

from dataclasses import dataclass

import numpy as np

from kineme.dynamics.examples import Examples
from kineme.dynamics.interface import WARM_UP, Lesson
from kineme.dynamics.memory import Memory, Remembering

PENALTIES = np.logspace(-3, 6, 19)
MOST_EXAMPLES = 20_000


@dataclass(frozen=True)
class Persistence(Remembering):
    """A share of the last frame: all of it, or none, which leaves the mean of centred features."""

    share: float

    def predict(self, states: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        return self.share * self.memory.slots(states)[:, :1].repeat(len(horizons), axis=1)


@dataclass(frozen=True)
class Ridge(Remembering):
    """Eq. 3, with a map of its own for each horizon, in the span of the training states."""

    axes: np.ndarray  # (depth F, N)
    weights: np.ndarray  # (H, N, F)
    intercepts: np.ndarray  # (H, F)
    penalties: np.ndarray  # (H,)

    def predict(self, states: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        x = states[:, :-1] @ self.axes
        return np.stack(
            [x @ self.weights[h - 1] + self.intercepts[h - 1] for h in horizons], axis=1
        )


def fit_ridge(order: int, lesson: Lesson, earlier: Ridge | None) -> Ridge:
    """Each horizon takes the penalty that does best on the validation part."""
    memory, longest = Memory(order), lesson.longest
    examples = Examples.of(memory, lesson.train, longest, MOST_EXAMPLES, order - 1)
    count, width = examples.states[:, :-1].shape
    axes = np.eye(width) if count >= width else np.linalg.svd(examples.states[:, :-1], False)[2].T
    x = examples.states[:, :-1] @ axes
    if earlier is None:
        held_out = Examples.of(memory, lesson.validation, longest, MOST_EXAMPLES // 4, WARM_UP)
        x_held = held_out.states[:, :-1] @ axes
    horizons, heads = range(longest, 0, -1), []
    for horizon, gram in zip(horizons, examples.products(x, x, horizons), strict=True):
        rows, y = examples.at(horizon)
        own = x[: len(rows)]
        x_mean, y_mean = own.mean(axis=0), y.mean(axis=0)
        centred, pull = gram - len(rows) * np.outer(x_mean, x_mean), own.T @ (y - y_mean)
        if earlier is None:
            held, y_held = held_out.at(horizon)
            values, vectors = np.linalg.eigh(centred)
            seen, turned = (x_held[held] - x_mean) @ vectors, vectors.T @ pull
            # The squared error is a quadratic in the shrinkage, less a constant.
            shrink = 1 / (values + PENALTIES[:, None])
            square, cross = (
                (seen.T @ seen) * (turned @ turned.T),
                seen.T @ (y_held - y_mean) * turned,
            )
            errors = ((shrink @ square - 2 * cross.sum(axis=1)) * shrink).sum(axis=1)
        penalty = earlier.penalties[horizon - 1] if earlier else PENALTIES[np.argmin(errors)]
        weights = np.linalg.solve(centred + penalty * np.eye(len(gram)), pull)
        heads.append((weights, y_mean - x_mean @ weights, penalty))
    return Ridge(memory, axes, *map(np.array, zip(*heads[::-1], strict=True)))
