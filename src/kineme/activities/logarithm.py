"""The logarithms of many small covariance matrices, without their eigenvectors.

For a variance x, log(1 + x / floor) is the integral of x / (x + s) over log s, from the floor up.
The midpoint rule makes that a short sum, and for a matrix each term needs only an inverse.
"""

import numpy as np
from numba import njit

STEP = 2.0
"""Of the midpoint rule, in log s."""
TERMS = 5
BATCH = 64
"""Matrices that are inverted side by side, one in each lane of the processor's vectors."""


def shifts_above(floor: float) -> tuple[float, ...]:
    """The midpoints. The logarithm levels off at variances of about 20,000 floors."""
    return tuple((floor * np.exp(STEP * (np.arange(TERMS) + 0.5))).tolist())


def traceless_logarithms(covariances: np.ndarray, shifts: tuple[float, ...]) -> np.ndarray:
    """Each logarithm, less the multiple of the identity that has its trace.

    Parameters
    ----------
    covariances : (S, K, K) float32
    shifts : from `shifts_above`

    Returns
    -------
    (S, K (K + 1) / 2) the upper triangles, scaled to have the lengths of the whole matrices
    """
    size = covariances.shape[1]
    triangles = np.zeros((len(covariances), size * (size + 1) // 2), np.float32)
    _sum_of_inverses(covariances, np.array(shifts, np.float32), triangles)
    diagonal = np.arange(size) * (2 * size + 1 - np.arange(size)) // 2
    triangles[:, diagonal] -= triangles[:, diagonal].mean(axis=1, keepdims=True)
    triangles[:, diagonal] *= 0.5**0.5
    return triangles * np.float32(STEP * 2**0.5)


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def _sum_of_inverses(covariances: np.ndarray, shifts: np.ndarray, triangles: np.ndarray) -> None:
    """Add up minus each shift times the inverse of the shifted matrix, by Goodnight's sweeps."""
    count, size, _ = covariances.shape
    matrix, pivot_row = (
        np.zeros((size, size, BATCH), np.float32),
        np.zeros((size, BATCH), np.float32),
    )
    scale = np.zeros(BATCH, np.float32)
    for first in range(0, count, BATCH):
        lanes = min(BATCH, count - first)
        for shift in shifts:
            for i in range(size):
                for j in range(i, size):
                    for b in range(lanes):
                        matrix[i, j, b] = covariances[first + b, i, j] + shift * (i == j)
            for k in range(size):
                for i in range(size):
                    for b in range(BATCH):
                        pivot_row[i, b] = matrix[min(i, k), max(i, k), b]
                for b in range(BATCH):
                    scale[b] = 1 / max(pivot_row[k, b], shift)
                for i in range(size):
                    for j in range(i, size):
                        for b in range(BATCH):
                            matrix[i, j, b] -= pivot_row[i, b] * pivot_row[j, b] * scale[b]
                for i in range(size):
                    for b in range(BATCH):
                        matrix[min(i, k), max(i, k), b] = pivot_row[i, b] * scale[b]
                for b in range(BATCH):
                    matrix[k, k, b] = -scale[b]
            place = 0
            for i in range(size):
                for j in range(i, size):
                    for b in range(lanes):
                        triangles[first + b, place] += shift * matrix[i, j, b]
                    place += 1
