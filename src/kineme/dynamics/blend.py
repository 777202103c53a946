"""The default learner: the skip path plus kernel ridge regression, fitted jointly per horizon."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from kineme.dynamics.echo import ECHO, Echo
from kineme.dynamics.examples import Examples
from kineme.dynamics.head import Head, moments
from kineme.dynamics.interface import WARM_UP, Lesson, Part
from kineme.dynamics.kernel_features import KernelFeatures
from kineme.dynamics.memory import Remembering
from kineme.features import glitches
from kineme.features.projection import Projection

INPUTS, OUTPUTS = 32, 64
"""Leading components that the regression reads and predicts; the skip path covers all the rest."""
SKETCH = 16
LANDMARKS = 1200
MOST_EXAMPLES = 10_000
HEADS_AT_ONCE = 4
"""Each holds a Gram matrix while it waits for a thread."""


@dataclass(frozen=True)
class Blend(Remembering):
    """Every horizon has a head of its own, as section 3.1.1 allows."""

    echo: Echo
    to_inputs: np.ndarray  # (F, INPUTS)
    from_outputs: np.ndarray  # (OUTPUTS, F)
    features: KernelFeatures
    weights: np.ndarray  # (H, features, OUTPUTS)
    skips: np.ndarray  # (H, terms)
    penalties: np.ndarray  # (H, 3)

    def summary(self, states: np.ndarray) -> np.ndarray:
        leading = self.memory.slots(states)[:, self.echo.fixed] @ self.to_inputs
        return np.hstack([leading.reshape(len(states), -1), self.echo.age(states)])

    def predict(self, states: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        slots = self.memory.slots(states)
        leading = slots.astype(np.float32) @ self.to_inputs
        features = self.features(leading[:, self.echo.fixed], self.echo.age(states))
        attention = self.echo.attention(leading, states[:, -1])
        frames = np.empty((len(states), len(horizons), slots.shape[2]))
        for i, h in enumerate(horizons):
            frames[:, i] = self.skips[h - 1] @ self.echo.terms(slots, attention, h)
            frames[:, i] += features @ self.weights[h - 1] @ self.from_outputs
        return frames


@dataclass(frozen=True)
class _Design:
    """Examples in component space, with what the two paths make of them."""

    examples: Examples
    kernel: KernelFeatures

    @cached_property
    def slots(self) -> np.ndarray:
        return ECHO.memory.slots(self.examples.states)

    @cached_property
    def features(self) -> np.ndarray:
        leading = self.slots[:, ECHO.fixed, :INPUTS]
        return self.kernel(leading, ECHO.age(self.examples.states)).astype(float)

    @cached_property
    def attention(self) -> np.ndarray:
        seen = self.examples.states[:, -1]
        return ECHO.attention(self.slots[:, :, :INPUTS], seen).astype(np.float32)

    def at(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The features, and the skip path's (N, terms + 1, width) terms with the target last."""
        rows, targets = self.examples.at(horizon)
        chosen = slice(len(rows)) if rows[-1] < len(rows) else rows  # a slice copies nothing
        terms = ECHO.terms(self.slots[chosen], self.attention[chosen], horizon)
        return self.features[chosen], np.concatenate([terms, targets[:, None]], axis=1, dtype=float)

    def over_heads(
        self, work: Callable[[Head, int], Any], horizons: Sequence[int], pool: Callable
    ) -> Iterator[Any]:
        """`work` on the head of each of these falling horizons."""
        fixed = self.slots[:, ECHO.fixed, :OUTPUTS]
        priors = self.kernel.priors(min(fixed.shape[2], INPUTS))
        grams = self.examples.products(self.features, self.features, horizons)
        pulls = self.examples.products(self.features, fixed.reshape(len(fixed), -1), horizons)

        def run(job: tuple[int, np.ndarray, np.ndarray]) -> Any:
            horizon, gram, fixed_pull = job
            features, terms = self.at(horizon)
            changing = terms[:, len(ECHO.fixed) :, :OUTPUTS].reshape(len(terms), -1)
            pull = np.hstack([fixed_pull, features.T @ changing])
            pull = pull.reshape(len(gram), -1, fixed.shape[2])
            return work(Head(gram, pull, moments(terms), priors), horizon)

        jobs = zip(horizons, grams, pulls, strict=True)
        while batch := list(islice(jobs, HEADS_AT_ONCE)):
            yield from pool(run, batch)


def _components(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """Maps to the leading components followed by a random sketch of the others, and back."""
    targets = [part.targets for part in lesson.train]
    limits = glitches.usual_limits(np.concatenate(targets))
    projection = Projection.fit([glitches.masked(x, limits) for x in targets], True, OUTPUTS)
    axes, weight = projection.axes, projection.weight[:, None]
    width = SKETCH if axes.shape[1] == OUTPUTS else 0
    sketch = lesson.rng.normal(size=(len(axes), width)) / np.sqrt(SKETCH)
    forward = weight * np.hstack([axes, sketch - axes @ (axes.T @ sketch)])
    return forward, np.divide(axes, weight, out=np.zeros_like(axes), where=weight > 0).T


def _tuned_penalties(design: _Design, held_out: _Design, lesson: Lesson) -> np.ndarray:
    """(H, 3). Nearby horizons want much the same, so a few are tuned and the rest interpolated."""
    tuned = [lesson.longest >> j for j in range(0, lesson.longest.bit_length(), 2)]
    found = design.over_heads(lambda head, h: head.tune(*held_out.at(h), h), tuned, lesson.pool)
    every, known = np.log(np.arange(1, lesson.longest + 1)), np.log(tuned[::-1])
    return np.exp([np.interp(every, known, x) for x in np.log(list(found))[::-1].T]).T


def fit_blend(lesson: Lesson, earlier: Blend | None) -> Blend:
    forward, back = _components(lesson)

    def turn(frames: np.ndarray) -> np.ndarray:
        return (frames @ forward).astype(np.float32)

    def examples(parts: list[Part], most: int, warm_up: int) -> Examples:
        turned = [Part(turn(p.inputs), turn(p.targets), p.first_target) for p in parts]
        return Examples.of(ECHO.memory, turned, lesson.longest, most, warm_up)

    train = examples(lesson.train, MOST_EXAMPLES, 0)
    leading = ECHO.memory.slots(train.states)[:, ECHO.fixed, :INPUTS]
    # The first fit only chooses penalties and measures errors, so a coarser one will do.
    landmarks = LANDMARKS if earlier else LANDMARKS // 2
    kernel = KernelFeatures.fit(leading, ECHO.age(train.states), landmarks, lesson.rng)
    design, horizons = _Design(train, kernel), range(lesson.longest, 0, -1)
    if earlier is None:
        held_out = _Design(examples(lesson.validation, MOST_EXAMPLES // 4, WARM_UP), kernel)
        penalties = _tuned_penalties(design, held_out, lesson)
    else:
        penalties = earlier.penalties
    heads = design.over_heads(lambda head, h: head.solve(penalties[h - 1]), horizons, lesson.pool)
    weights, skips = map(np.array, zip(*list(heads)[::-1], strict=True))
    to_inputs, weights = forward[:, :INPUTS].astype(np.float32), weights.astype(np.float32)
    return Blend(ECHO.memory, ECHO, to_inputs, back, kernel, weights, skips, penalties)
