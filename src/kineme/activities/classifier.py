"""Activities that were learned from labels: two classifiers of each step, and a Markov chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from kineme.activities.description import Describer
from kineme.activities.forest import Forest
from kineme.activities.matching import shared_gaussians, squared_distances
from kineme.activities.paths import likeliest_path
from kineme.features.smoothing import smoothed

FOREST_STEPS = 4000
"""The most that the forest learns from, shared equally among the classes."""


class Rules(NamedTuple):
    """How the evidence is gathered and weighed.

    Attributes
    ----------
    n_leading, n_features : the values of the description, and the features, that the forest sees
    near, far : in memories, the widths over which it also sees their means
    velocity_weight : beside the description, for the Gaussians
    sharpness : multiplies their squared distances
    least_log_odds, least_share : the most that either classifier can hold against a class
    gaussian_weight, forest_weight : of their log probabilities, for each memory
    """

    n_leading: int = 16
    n_features: int = 64
    near: float = 1.0
    far: float = 8.0
    velocity_weight: float = 0.5
    sharpness: float = 3.0
    least_log_odds: float = -8.0
    least_share: float = 0.02
    gaussian_weight: float = 1.8
    forest_weight: float = 8.4


class Steps(NamedTuple):
    """What the classifiers see of each step of a stretch."""

    description: np.ndarray
    velocity: np.ndarray
    for_forest: np.ndarray

    @classmethod
    def of(cls, components: np.ndarray, describer: Describer, rules: Rules) -> Self:
        """The forest sees single features, so that it can learn which of them matter."""
        filters, readout = describer.filters, describer.readout[:, : rules.n_features]
        _, fast, *_, middling, _ = filters.smoothed(components)
        description = describer(components).values
        posture = filters.in_steps(fast @ readout).mean(axis=1)
        velocity = filters.in_steps(_changes(middling) @ readout).mean(axis=1)
        energy = np.log(filters.mean_square(_changes(fast) @ readout) + 1e-7)
        now = np.hstack([description[:, : rules.n_leading], posture, velocity, energy])
        around = (smoothed(now, x * describer.steps_per_memory) for x in (rules.near, rules.far))
        return cls(description, velocity, np.hstack([now, *around], dtype=np.float32))

    def for_gaussians(self, velocity_scale: float) -> np.ndarray:
        return np.hstack([self.description, velocity_scale * self.velocity])


def _changes(frames: np.ndarray) -> np.ndarray:
    return np.gradient(frames, axis=0) if len(frames) > 1 else np.zeros_like(frames)


@dataclass(frozen=True)
class Classifier:
    """Gaussians carry over to other people, and the forest finds what they are too simple for.

    Attributes
    ----------
    whitening, centres : (F, F) and (C, F), of Gaussians that share a covariance
    transitions : (C, C) from one step to the next, which hold the labels' durations and order
    """

    describer: Describer
    rules: Rules
    velocity_scale: float
    whitening: np.ndarray
    centres: np.ndarray
    forest: Forest
    transitions: np.ndarray

    @classmethod
    def fit(
        cls,
        describer: Describer,
        steps: Sequence[Steps],
        labels: Sequence[np.ndarray],
        n_classes: int,
    ) -> Self:
        """From the steps of some stretches, and the class of each step or -1."""
        rules, classes = Rules(), np.concatenate(labels)
        known = Steps(*(np.concatenate(part)[classes >= 0] for part in zip(*steps, strict=True)))
        classes = classes[classes >= 0]
        spread = np.sqrt(np.concatenate([x.velocity for x in steps]).var(axis=0).sum())
        scale = rules.velocity_weight / max(float(spread), 1e-6)
        matrix, centres = shared_gaussians(known.for_gaussians(scale), classes, n_classes)
        members = (np.flatnonzero(classes == c) for c in range(n_classes))
        rows = np.concatenate([x[:: len(x) * n_classes // FOREST_STEPS + 1] for x in members])
        forest = Forest.fit(known.for_forest[rows], classes[rows], n_classes)
        return cls(
            describer, rules, scale, matrix, centres, forest, _transitions(labels, n_classes)
        )

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def memory(self) -> float:
        """In frames."""
        return self.describer.memory

    def label(
        self, components: np.ndarray, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `Activities.label`. The path keeps to any `given` classes, (T,) with -1 for none."""
        step = self.describer.filters.step
        steps = Steps.of(components, self.describer, self.rules)
        found = self.label_steps(steps, None if given is None else given[::step])
        path, confidence, strangeness = (x[np.arange(len(components)) // step] for x in found)
        return path, confidence, strangeness

    def label_steps(
        self, steps: Steps, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `label`, for each step."""
        rules, per_memory = self.rules, self.describer.steps_per_memory
        points = steps.for_gaussians(self.velocity_scale) @ self.whitening
        distances = squared_distances(points, self.centres)
        by_gaussians = log_softmax(-rules.sharpness * distances, axis=1).clip(rules.least_log_odds)
        by_forest = np.log(self.forest(steps.for_forest) + rules.least_share)
        evidence = rules.gaussian_weight * by_gaussians + rules.forest_weight * by_forest
        if given is not None:
            evidence[(given[:, None] >= 0) & (given[:, None] != np.arange(len(self)))] = -1e4
        path = likeliest_path(evidence / per_memory, np.log(self.transitions))
        own = np.arange(len(path)), path
        confidence = softmax(evidence / (rules.gaussian_weight + rules.forest_weight), axis=1)
        return path, confidence[own], distances[own]


def _transitions(labels: Sequence[np.ndarray], n_classes: int) -> np.ndarray:
    """Counted between labelled steps, across any gap. Every class has been left at least once."""
    counts = np.zeros((n_classes, n_classes))
    for each in labels:
        known = each[each >= 0]
        np.add.at(counts, (known[:-1], known[1:]), 1)
    counts += np.where(np.eye(n_classes), 1, 0.5 / n_classes)
    return counts / counts.sum(axis=1, keepdims=True)
