"""The default learner: the skip path plus kernel ridge regression, fitted jointly per horizon."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.special import softmax

from kineme.dynamics import echo
from kineme.dynamics.examples import Examples
from kineme.dynamics.interface import WARM_UP, Lesson, Part
from kineme.dynamics.kernel_features import KernelFeatures
from kineme.dynamics.memory import Remembering
from kineme.features.projection import Projection

INPUTS, OUTPUTS = 32, 64
"""Leading components that the regression reads and predicts; the skip path covers all the rest."""
SKETCH = 16
MOST_EXAMPLES = 10_000
PENALTIES = (1, 10, 1000), (0.01, 0.1, 0.4, 1.5, 6, 30, 200, 2000), (0.1, 10, 1000)
"""What is tried for each block of `KernelFeatures`."""
USUAL_PENALTIES = 1000.0, 1.5, 1000.0
PENALTY_SPREAD = 2.5
"""The prior's standard deviation, in natural logarithms."""


@dataclass(frozen=True)
class Blend(Remembering):
    """Every horizon has a head of its own, as section 3.1.1 allows."""

    to_inputs: np.ndarray  # (F, INPUTS)
    from_outputs: np.ndarray  # (OUTPUTS, F)
    features: KernelFeatures
    weights: np.ndarray  # (H, features, OUTPUTS)
    skips: np.ndarray  # (H, terms)
    penalties: np.ndarray  # (H, 3)

    def summary(self, states: np.ndarray) -> np.ndarray:
        leading = self.memory.slots(states)[:, echo.FIXED] @ self.to_inputs
        return np.hstack([leading.reshape(len(states), -1), _age(states)])

    def predict(self, states: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        slots = self.memory.slots(states)
        leading = slots.astype(np.float32) @ self.to_inputs
        features = self.features(leading[:, echo.FIXED], _age(states))
        attention = echo.attention(leading, states[:, -1])
        frames = np.empty((len(states), len(horizons), slots.shape[2]))
        for i, h in enumerate(horizons):
            frames[:, i] = self.skips[h - 1] @ echo.terms(slots, attention, h)
            frames[:, i] += features @ self.weights[h - 1] @ self.from_outputs
        return frames


def _age(states: np.ndarray) -> np.ndarray:
    """How much history a state has, which says how far its means can be trusted."""
    return echo.MEMORY.weight(states)[:, 1:2].astype(np.float32)


@dataclass(frozen=True)
class _Design:
    """Examples in component space, with what the two paths make of them."""

    examples: Examples
    kernel: KernelFeatures

    @cached_property
    def slots(self) -> np.ndarray:
        return echo.MEMORY.slots(self.examples.states)

    @cached_property
    def features(self) -> np.ndarray:
        return self.kernel(self.slots[:, echo.FIXED, :INPUTS], _age(self.examples.states)).astype(
            float
        )

    @cached_property
    def attention(self) -> np.ndarray:
        return echo.attention(self.slots[:, :, :INPUTS], self.examples.states[:, -1]).astype(
            np.float32
        )

    def at(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The features, and the skip path's (N, terms + 1, width) terms with the target last."""
        rows, targets = self.examples.at(horizon)
        terms = echo.terms(self.slots, self.attention, horizon)[rows]
        return self.features[rows], np.concatenate([terms, targets[:, None]], axis=1, dtype=float)


@dataclass(frozen=True)
class _Head:
    """One horizon's normal equations."""

    gram: np.ndarray  # (features, features)
    pull: np.ndarray  # (features, terms + 1, outputs)
    moments: np.ndarray  # (terms + 1, terms + 1)
    priors: tuple[np.ndarray, ...]

    def solve(self, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the skips, which are fitted to what the regression cannot explain."""
        blocks = (penalty * prior for penalty, prior in zip(penalties, self.priors, strict=True))
        precision = self.gram + scipy.linalg.block_diag(*blocks, 1e-3)
        root = scipy.linalg.cholesky(precision, lower=True, overwrite_a=True, check_finite=False)
        whitened = scipy.linalg.solve_triangular(
            root, self.pull.reshape(len(root), -1), lower=True, check_finite=False
        ).reshape(self.pull.shape)
        left = self.moments - _moments(whitened)
        ridge = 1e-7 * self.moments[-1, -1] + 1e-12
        skips = np.linalg.solve(left[:-1, :-1] + ridge * np.eye(len(left) - 1), left[:-1, -1])
        residual = np.append(-skips, 1) @ whitened
        return scipy.linalg.solve_triangular(
            root, residual, trans="T", lower=True, check_finite=False
        ), skips

    def tune(self, features: np.ndarray, terms: np.ndarray, horizon: int) -> np.ndarray:
        """Penalties from held-out examples, one at a time, as posterior means around the usual.

        Errors less than a horizon apart are much alike, so far horizons have little evidence.
        """
        evidence = 3 * len(features) / horizon

        def error(penalties: np.ndarray) -> float:
            weights, skips = self.solve(penalties)
            residual = np.append(-skips, 1) @ terms
            residual[:, : weights.shape[1]] -= features @ weights
            return float(np.square(residual).sum()) + 1e-12

        chosen = np.array(USUAL_PENALTIES)
        for block, grid in enumerate(PENALTIES):
            errors = np.array([error(np.where(np.arange(3) == block, x, chosen)) for x in grid])
            surprise = np.square(np.log(np.divide(grid, chosen[block])) / PENALTY_SPREAD) / 2
            chosen[block] = np.exp(softmax(-evidence * np.log(errors) - surprise) @ np.log(grid))
        return chosen


def _moments(terms: np.ndarray) -> np.ndarray:
    return (terms @ terms.swapaxes(1, 2)).sum(axis=0)


def _components(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """Maps to the leading components followed by a random sketch of the others, and back."""
    targets = [part.targets for part in lesson.train]
    projection = Projection.fit(targets, targets[0].shape[1], OUTPUTS)
    axes, weight = projection.axes, projection.weight[:, None]
    sketch = lesson.rng.normal(size=(len(axes), SKETCH * (len(axes) > OUTPUTS))) / np.sqrt(SKETCH)
    forward = weight * np.hstack([axes, sketch - axes @ (axes.T @ sketch)])
    return forward, np.divide(axes, weight, out=np.zeros_like(axes), where=weight > 0).T


def fit_blend(lesson: Lesson, earlier: Blend | None) -> Blend:
    forward, back = _components(lesson)

    def turn(frames: np.ndarray) -> np.ndarray:
        return (frames @ forward).astype(np.float32)

    def examples(parts: list[Part], most: int, warm_up: int) -> Examples:
        turned = [Part(turn(p.inputs), turn(p.targets), p.first_target) for p in parts]
        return Examples.of(echo.MEMORY, turned, lesson.longest, most, warm_up)

    train = examples(lesson.train, MOST_EXAMPLES, 0)
    leading = echo.MEMORY.slots(train.states)[:, echo.FIXED, :INPUTS]
    kernel = KernelFeatures.fit(leading, _age(train.states), lesson.rng)
    design, priors = _Design(train, kernel), kernel.priors(leading.shape[2])
    if earlier is None:
        held_out = _Design(examples(lesson.validation, MOST_EXAMPLES // 4, WARM_UP), kernel)
    horizons, heads, tuned_at = range(lesson.longest, 0, -1), [], np.inf
    fixed = design.slots[:, echo.FIXED, : len(back)]
    grams = train.products(design.features, design.features, horizons)
    pulls = train.products(design.features, fixed.reshape(len(fixed), -1), horizons)
    for horizon, gram, fixed_pull in zip(horizons, grams, pulls, strict=True):
        features, terms = design.at(horizon)
        changing = terms[:, len(echo.FIXED) :, : len(back)].reshape(len(terms), -1)
        pull = np.hstack([fixed_pull, features.T @ changing]).reshape(len(gram), -1, len(back))
        head = _Head(gram, pull, _moments(terms), priors)
        if earlier is not None:
            penalties = earlier.penalties[horizon - 1]
        elif horizon <= 0.5 * tuned_at:  # nearby horizons want the same penalties
            penalties, tuned_at = head.tune(*held_out.at(horizon), horizon), horizon
        weights, skips = head.solve(penalties)
        heads.append((np.float32(weights), skips, penalties))
    to_inputs = forward[:, :INPUTS].astype(np.float32)
    return Blend(
        echo.MEMORY, to_inputs, back, kernel, *map(np.array, zip(*heads[::-1], strict=True))
    )
