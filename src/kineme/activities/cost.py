"""The cost of describing a set of frames as one activity, from statistics that add."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cost:
    """Twice the negative log likelihood of a Gaussian, plus a weighted one of a word histogram.

    A row of statistics is the flattened sum of [1, motion] times its transpose, then the words'
    counts. Its first entry is therefore the duration.
    """

    size: int  # of a frame's motion
    ridge: float
    word_weight: float

    def statistics(self, motion: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Sums over the last axis but one."""
        extended = np.concatenate([np.ones((*motion.shape[:-1], 1)), motion], axis=-1)
        moments = extended.swapaxes(-1, -2) @ extended
        return np.concatenate(
            [moments.reshape(*motion.shape[:-2], (self.size + 1) ** 2), words.sum(axis=-2)], axis=-1
        )

    def blocks(self, motion: np.ndarray, words: np.ndarray, width: int) -> np.ndarray:
        """The statistics of consecutive runs of `width` frames; the last may be shorter."""
        cut = (len(motion) - 1) // width * width
        whole = (x[:cut].reshape(-1, width, x.shape[1]) for x in (motion, words))
        return np.vstack([self.statistics(*whole), self.statistics(motion[cut:], words[cut:])])

    def _parameters(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Cholesky factor of the moments, whose lower block is that of the covariance."""
        side = self.size + 1
        means = statistics / statistics[:, :1]
        means[:, side + 1 : side * side : side + 1] += self.ridge
        moments, shares = np.split(means, [side * side], axis=1)
        return np.linalg.cholesky(moments.reshape(-1, side, side)), shares

    def _log_determinant(self, root: np.ndarray) -> np.ndarray:
        diagonal = np.diagonal(root, axis1=1, axis2=2)
        return 2 * np.log(diagonal).sum(axis=1) - self.size * np.log(self.ridge)

    def __call__(self, statistics: np.ndarray) -> np.ndarray:
        """(N,) each set under its own best parameters; zero if its frames are all the same."""
        root, shares = self._parameters(statistics)
        shares = np.maximum(shares, 1e-12)
        entropy = -(shares * np.log(shares)).sum(axis=1)
        return statistics[:, 0] * (self._log_determinant(root) + self.word_weight * entropy)

    def per_frame(
        self, statistics: np.ndarray, motion: np.ndarray, words: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(T, N) each frame's cost under each set's parameters, and how strange it is there.

        That is its squared distance, plus the cost of its words beyond what is usual in the set.
        """
        root, shares = self._parameters(statistics)
        whiten = np.linalg.inv(root)[:, 1:]
        # The ridge stands for noise added to every frame, so frames are charged for it too.
        noise = self.ridge * np.square(whiten[:, :, 1:]).sum(axis=(1, 2))
        fixed = self._log_determinant(root) + noise
        whitened = (motion @ w[:, 1:].T + w[:, 0] for w in whiten)
        distance = np.column_stack([np.einsum("td,td->t", x, x) for x in whitened])
        word_costs = -self.word_weight * np.log(shares + 1e-3)
        surprise = words @ word_costs.T
        unusual = np.maximum(surprise - (shares * word_costs).sum(axis=1), 0)
        return distance + fixed - self.size + surprise, distance + unusual
