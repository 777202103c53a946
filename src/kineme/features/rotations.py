"""Euler angles and quaternions as features with no wrap-around, gimbal flip or change of sign."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation


def matrices(degrees: np.ndarray, axes: str) -> np.ndarray:
    """(T, len(axes)) angles to (T, 3, 3). Unlike SciPy's, this lets NaN through."""
    if len(axes) == 4:
        known, result = np.abs(degrees).sum(axis=1) > 1e-6, np.full((len(degrees), 3, 3), np.nan)
        result[known] = Rotation.from_quat(degrees[known]).as_matrix()
        return result
    product = np.zeros((3, 3, len(degrees)))
    product[[0, 1, 2], [0, 1, 2]] = 1
    steps = list(zip(axes.lower(), np.radians(degrees.T), strict=True))
    for axis, angle in reversed(steps) if axes.isupper() else steps:
        i, j = (("xyz".index(axis) + step) % 3 for step in (1, 2))
        cos, sin = np.cos(angle), np.sin(angle)
        product[i], product[j] = (
            cos * product[i] - sin * product[j],
            sin * product[i] + cos * product[j],
        )
    product[:, :, np.isnan(degrees).any(axis=1)] = np.nan
    return product.transpose(2, 0, 1)


def angles(rotation: np.ndarray, axes: str) -> np.ndarray:
    """The inverse of `matrices`. A matrix that an overflow has spoiled gives NaN."""
    # A rotation's squared entries sum to 3. SciPy refuses a matrix with NaN or a column of zeros.
    intact = np.abs(np.einsum("tij,tij->t", rotation, rotation) - 3) < 0.5
    if not intact.all():
        stand_ins = np.where(intact[:, None, None], rotation, np.eye(3))
        return np.where(intact[:, None], angles(stand_ins, axes), np.nan)
    if len(axes) == 4:
        return Rotation.from_matrix(rotation).as_quat()
    if len(axes) == 1:
        i, j = (("xyz".index(axes.lower()) + step) % 3 for step in (1, 2))
        return np.degrees(np.arctan2(rotation[:, j, i], rotation[:, i, i]))[:, None]
    # Only the middle angle is confined to half a turn, so an absent axis goes there.
    (absent,) = set("XYZ" if axes.isupper() else "xyz") - set(axes) or {""}
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock any of the answers will do
        full = Rotation.from_matrix(rotation).as_euler(axes[0] + absent + axes[1:], degrees=True)
    return full[:, ::2] if absent else full


def columns(rotation: np.ndarray) -> np.ndarray:
    """(T, 6): the first two columns, which determine the third."""
    return rotation[:, :, :2].reshape(-1, 6)


def from_columns(features: np.ndarray) -> np.ndarray:
    """A rotation from two columns that need not be orthonormal, by Gram-Schmidt."""

    def unit(vectors: np.ndarray) -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    # The nudge gives columns of zeros a direction.
    first, second = (features.reshape(-1, 3, 2) + 1e-12 * np.eye(3, 2)).transpose(2, 0, 1)
    third = unit(np.cross(first, second))
    return np.dstack([unit(first), np.cross(third, unit(first)), third])


def encode(degrees: np.ndarray, axes: str) -> np.ndarray:
    if len(axes) == 1:
        return np.hstack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return columns(matrices(degrees, axes))


def decode(features: np.ndarray, axes: str) -> np.ndarray:
    if len(axes) == 1:
        return np.degrees(np.arctan2(features[:, 1:], features[:, :1]))
    return angles(from_columns(features), axes)


def wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def nearest(degrees: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Angles of the same rotation that lie nearest to `reference`."""
    if degrees.shape[-1] == 4:
        return np.where((degrees * reference).sum(axis=-1, keepdims=True) < 0, -degrees, degrees)
    offset = wrapped(degrees - reference)
    if degrees.shape[-1] == 3:
        flipped = wrapped(degrees * [1, -1, 1] + 180 - reference)
        closer = np.abs(flipped).sum(axis=-1, keepdims=True) < np.abs(offset).sum(
            axis=-1, keepdims=True
        )
        offset = np.where(closer, flipped, offset)
    return reference + offset


def width(axes: str) -> int:
    return 2 if len(axes) == 1 else 6


def heading(rotation: np.ndarray) -> np.ndarray:
    """(T,) the turn about the vertical y axis, in degrees; undefined only when upside down."""
    sin, cos = rotation[:, 0, 2] - rotation[:, 2, 0], rotation[:, 0, 0] + rotation[:, 2, 2]
    return np.degrees(np.arctan2(sin, cos))
