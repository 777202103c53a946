"""The activities of model formats 1 and 2. They label recordings, but are no longer fitted.

Each is a Gaussian over latent pose, velocity and log speed, with a histogram over words. A word is
a typical snippet: a frame's motion, with that of a frame shortly before and after.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from kineme.activities.paths import best_path


@dataclass(frozen=True)
class GaussianWords:
    """Times are in frames, and the fields are as in the model file."""

    encoder: Any  # from principal components to latents
    motion_scale: np.ndarray  # (2 L,) for pose and velocity
    speed_weight: float
    speed_floor: float
    words: np.ndarray  # (W, 3 M)
    snippet_reach: int
    word_softness: float
    word_weight: float
    word_floor: float
    ridge: float
    moments: np.ndarray  # (C, M + 1, M + 1) sums of [1, motion] times its transpose
    word_counts: np.ndarray  # (C, W)
    memory_frames: float
    switch_price: float
    shortest_bout: int
    trust: np.ndarray  # (C,) multiplies the confidence

    def __len__(self) -> int:
        return len(self.moments)

    @property
    def memory(self) -> float:
        return self.memory_frames

    def label(self, components: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `Activities.label`."""
        costs, strangeness = self._costs(self._motion(self.encoder.encode(components)))
        path = best_path(costs, self.switch_price, self.shortest_bout)
        nearby = uniform_filter1d(costs, self.shortest_bout, axis=0, mode="nearest") * self.memory
        own = np.arange(len(path)), path
        confidence = softmax(-nearby / self.switch_price, axis=1)[own] * self.trust[path]
        return path, confidence, strangeness[own]

    def _motion(self, latent: np.ndarray) -> np.ndarray:
        """(T, M). The velocity is a central difference, no faster than its slower side."""
        step = np.diff(latent, axis=0, prepend=latent[:1], append=latent[-1:])
        size = np.linalg.norm(step, axis=1, keepdims=True)
        share = np.minimum(size[1:], size[:-1]) / (size[1:] + size[:-1] + 1e-12)
        both = np.hstack([latent, (step[1:] + step[:-1]) * share]) * self.motion_scale
        energy = np.square(both[:, latent.shape[1] :]).sum(axis=1)
        return np.column_stack([both, self.speed_weight * np.log(energy + self.speed_floor)])

    def _word_shares(self, motion: np.ndarray) -> np.ndarray:
        """(T, W)."""
        frames = np.arange(len(motion))[:, None] + [-self.snippet_reach, 0, self.snippet_reach]
        snippets = motion[np.clip(frames, 0, len(motion) - 1)].reshape(len(motion), -1)
        nearness = 2 * snippets @ self.words.T - np.square(self.words).sum(axis=1)
        return softmax(nearness / self.word_softness, axis=1)

    def _costs(self, motion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(T, C) each frame's cost under each activity, and how strange it is there."""
        size, durations = motion.shape[1], self.moments[:, 0, :1]
        ridge = np.diag([0] + [self.ridge] * size)
        root = np.linalg.cholesky(self.moments / durations[:, :, None] + ridge)
        whiten = np.linalg.inv(root)[:, 1:]
        diagonal = np.diagonal(root, axis1=1, axis2=2)
        log_determinant = 2 * np.log(diagonal).sum(axis=1) - size * np.log(self.ridge)
        fixed = log_determinant + self.ridge * np.square(whiten[:, :, 1:]).sum(axis=(1, 2))
        whitened = (motion @ matrix[:, 1:].T + matrix[:, 0] for matrix in whiten)
        distance = np.column_stack([np.einsum("td,td->t", x, x) for x in whitened])
        usual_shares = self.word_counts / durations
        word_costs = -self.word_weight * np.log(usual_shares + self.word_floor)
        surprise = self._word_shares(motion) @ word_costs.T
        unusual = np.maximum(surprise - (usual_shares * word_costs).sum(axis=1), 0)
        return distance + fixed - size + surprise, distance + unusual
