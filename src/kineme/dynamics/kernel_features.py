"""Features of a state for ridge regression: likeness to remembered moments, and linear terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kineme.dynamics.echo import ECHO

VIEW_SIZE = 48
View = tuple[tuple[np.ndarray, float], ...]
"""What makes two moments alike: mixes of the fixed slots, each with a weight."""

# The fixed slots are lags 0, 1, 2, 3, 4, 6 and 9, then the three means.
_SLOT = np.eye(len(ECHO.fixed))
_POSE, _STEP, _STRIDE = _SLOT[[0]], _SLOT[[0]] - _SLOT[1], _SLOT[[0]] - _SLOT[3]
_IN_CONTEXT = (_POSE, 0.5), (_STEP, 0.5), (_STRIDE, 0.25), (_SLOT[4:7], 0.25), (_SLOT[8:], 0.5)
_MOTION = (_POSE, 0.25), (_STEP, 1.0), (_STRIDE, 0.5)
_LONG_PAST = ((_SLOT[9:], 1.5),)
_LINEAR = np.vstack([_POSE, _SLOT[:4] - _SLOT[1:5], _SLOT[7:9]])


@dataclass(frozen=True)
class Likeness:
    """A Nyström basis for the mean of one Matérn kernel per view."""

    views: np.ndarray  # (V, inputs, VIEW_SIZE)
    landmarks: np.ndarray  # (V, VIEW_SIZE, M)
    sizes: np.ndarray  # (V, 1, M) the landmarks' squared norms

    @classmethod
    def fit(
        cls,
        slots: np.ndarray,
        age: np.ndarray,
        views: tuple[View, ...],
        age_weight: float,
        rows: np.ndarray,
    ) -> Self:
        """`rows` become the landmarks."""
        inputs, maps = _inputs(slots, age), []
        for view in views:
            mixes = np.vstack([weight * _unit(each, slots) for each, weight in view])
            matrix = np.pad(np.kron(mixes.T, np.eye(slots.shape[2])), (0, 1))
            matrix[-1, -1] = age_weight
            axes = np.linalg.eigh(np.cov(inputs @ matrix, rowvar=False))[1][:, ::-1][:, :VIEW_SIZE]
            maps.append(np.pad(matrix @ axes, ((0, 0), (0, VIEW_SIZE - axes.shape[1]))))
        stacked = np.array(maps, np.float32)
        landmarks = (inputs[rows] @ stacked).swapaxes(1, 2).copy()
        return cls(stacked, landmarks, np.square(landmarks).sum(axis=1, keepdims=True))

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        distance = (-6 * points) @ self.landmarks  # then in place, as this is most of a forecast
        distance += 3 * self.sizes
        distance += 3 * np.square(points).sum(axis=2, keepdims=True)
        np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
        kernel = np.exp(-distance)
        kernel *= np.add(distance, 1, out=distance)
        return kernel.sum(axis=0) / len(points)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self._kernel(inputs @ self.views)

    def prior(self) -> np.ndarray:
        """(M, M) the precision of the weights."""
        exact = self.landmarks.astype(float)
        among = Likeness(self.views, exact, np.square(exact).sum(axis=1, keepdims=True))._kernel(
            exact.swapaxes(1, 2)
        )
        return among + 1e-4 * np.eye(len(among))


@dataclass(frozen=True)
class KernelFeatures:
    """Three blocks, each with a penalty of its own, then a constant."""

    recent: Likeness
    long_past: Likeness
    linear: np.ndarray  # mixes of the fixed slots

    @classmethod
    def fit(
        cls, slots: np.ndarray, age: np.ndarray, landmarks: int, rng: np.random.Generator
    ) -> Self:
        """`slots` are the (N, fixed, d) leading components, and `age` is (N, 1), from 0 to 1."""
        rows = rng.permutation(len(slots))
        return cls(
            Likeness.fit(slots, age, (_IN_CONTEXT, _MOTION), 0, rows[:landmarks]),
            Likeness.fit(slots, age, (_LONG_PAST,), 1, rows[:64]),
            np.vstack([_unit(row[None], slots) for row in _LINEAR]).astype(np.float32),
        )

    def __call__(self, slots: np.ndarray, age: np.ndarray) -> np.ndarray:
        inputs, linear = _inputs(slots, age), (self.linear @ slots).reshape(len(slots), -1)
        return np.concatenate(
            [self.long_past(inputs), self.recent(inputs), linear, np.ones_like(age)], axis=1
        )

    def priors(self, n_components: int) -> tuple[np.ndarray, ...]:
        return self.long_past.prior(), self.recent.prior(), np.eye(len(self.linear) * n_components)


def _unit(mixes: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Scaled to a total variance of 1."""
    return mixes / max(np.sqrt((mixes @ slots).var(axis=0).sum()), 1e-4)


def _inputs(slots: np.ndarray, age: np.ndarray) -> np.ndarray:
    return np.concatenate([slots.reshape(len(slots), -1), age], axis=1)
