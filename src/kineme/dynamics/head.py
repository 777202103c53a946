"""One horizon's regression: kernel ridge weights and skips, solved jointly."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.special import softmax

PENALTIES = (1, 10, 1000), (0.01, 0.1, 0.4, 1.5, 6, 30, 200, 2000), (0.1, 10, 1000)
"""What is tried for each block of `KernelFeatures`."""
USUAL_PENALTIES = 1000.0, 1.5, 1000.0
PENALTY_SPREAD = 2.5
"""The prior's standard deviation, in natural logarithms."""


@dataclass(frozen=True)
class Head:
    """One horizon's normal equations."""

    gram: np.ndarray  # (features, features)
    pull: np.ndarray  # (features, terms + 1, outputs)
    products: np.ndarray  # (terms + 1, terms + 1)
    priors: tuple[np.ndarray, ...]

    def solve(self, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the skips, which are fitted to what the regression cannot explain."""
        blocks = (penalty * prior for penalty, prior in zip(penalties, self.priors, strict=True))
        precision = self.gram + scipy.linalg.block_diag(*blocks, 1e-3)
        root = scipy.linalg.cholesky(precision.T, lower=True, overwrite_a=True, check_finite=False)
        whitened = scipy.linalg.solve_triangular(
            root, self.pull.reshape(len(root), -1), lower=True, check_finite=False
        ).reshape(self.pull.shape)
        left = self.products - moments(whitened)
        ridge = 1e-7 * self.products[-1, -1] + 1e-12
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


def moments(terms: np.ndarray) -> np.ndarray:
    return (terms @ terms.swapaxes(1, 2)).sum(axis=0)
