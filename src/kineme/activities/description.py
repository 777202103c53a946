"""What the activity model sees of each frame: a pose with its motion, and a snippet's codeword."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from kineme.activities.constants import Constants


@dataclass(frozen=True)
class Motion:
    """Latent pose, velocity and log speed, on scales that were fixed in training."""

    scale: np.ndarray  # (2 L,) for pose and velocity
    speed_weight: float

    @classmethod
    def fit(cls, latents: list[np.ndarray], constants: Constants, carried: bool) -> Self:
        pose, velocity = np.concatenate(latents), np.concatenate([_velocity(z) for z in latents])
        spread = np.sqrt([pose.var(axis=0).sum(), np.square(velocity).sum(axis=1).mean()])
        weights = np.array([constants.carried_pose if carried else 1, 1])
        # Latents have a variance near 1, so less than this is the rounding error of a still sensor.
        scale = np.repeat(weights / np.maximum(spread, 1e-3), pose.shape[1])
        return cls(scale, constants.speed_weight)

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        """(T, L) to (T, 2 L + 1)."""
        both = np.hstack([latent, _velocity(latent)]) * self.scale
        energy = np.square(both[:, latent.shape[1] :]).sum(axis=1)
        # The logarithm tells slow movement from rest, which are alike beside any fast movement.
        return np.column_stack([both, self.speed_weight * np.log(energy + 0.03)])


@dataclass(frozen=True)
class Codebook:
    """Typical snippets: a frame's motion, with that of a frame shortly before and after."""

    words: np.ndarray  # (W, 3 F)
    reach: int
    softness: float

    @classmethod
    def fit(
        cls, motion: np.ndarray, reach: int, constants: Constants, rng: np.random.Generator
    ) -> Self:
        """Greedy k-means++ seeding and a few steps of Lloyd's algorithm."""
        snippets = _snippets(motion, reach)
        snippets = snippets[rng.permutation(len(snippets))[: 100 * constants.words]]
        count = min(constants.words, max(len(snippets) // 4, 1))
        words = KMeans(count, n_init=1, max_iter=10, random_state=rng.integers(2**31))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            words.fit(snippets)  # a still sensor has fewer distinct snippets than words
        softness = constants.softness * words.inertia_ / len(snippets)
        return cls(words.cluster_centers_, reach, max(softness, 1e-9))

    def __call__(self, motion: np.ndarray) -> np.ndarray:
        """(T, W) each frame's share in each word."""
        nearness = 2 * _snippets(motion, self.reach) @ self.words.T - np.square(self.words).sum(
            axis=1
        )
        return softmax(nearness / self.softness, axis=1)


def _velocity(latent: np.ndarray) -> np.ndarray:
    """Central differences, no faster than the slower side, so that a jump is not a movement."""
    step = np.diff(latent, axis=0, prepend=latent[:1], append=latent[-1:])
    size = np.linalg.norm(step, axis=1, keepdims=True)
    share = np.minimum(size[1:], size[:-1]) / (size[1:] + size[:-1] + 1e-12)
    return (step[1:] + step[:-1]) * share


def _snippets(motion: np.ndarray, reach: int) -> np.ndarray:
    frames = np.arange(len(motion))[:, None] + [-reach, 0, reach]
    return motion[np.clip(frames, 0, len(motion) - 1)].reshape(len(motion), -1)
