"""A path through the room as rates, which do not depend on where it starts or which way.

Places on the ground are complex numbers, z + ix with y up, so that a turn is a product.
"""

import numpy as np

from kineme.features import rotations


def steps(values: np.ndarray) -> np.ndarray:
    """From the frame before, so that no row depends on a later one. The first is missing."""
    result = np.full_like(values, np.nan)
    result[1:] = values[1:] - values[:-1]
    return result


def direction(heading: np.ndarray) -> np.ndarray:
    return np.exp(1j * np.radians(heading))


def turns(heading: np.ndarray) -> np.ndarray:
    """Radians per frame, from degrees."""
    return np.radians(rotations.wrapped(steps(heading)))


def strides(ground: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """(T, 2) sideways and forwards per frame."""
    step = steps(ground) * direction(-heading)
    return np.column_stack([step.imag, step.real])


def headings(start: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """(N, H) the inverse of `turns`, from (N,) headings."""
    return start[:, None] + np.degrees(turned.cumsum(axis=1))


def covered(heading: np.ndarray, strode: np.ndarray) -> np.ndarray:
    """(N, H) the inverse of `strides`, from the origin."""
    return ((strode[..., 1] + 1j * strode[..., 0]) * direction(heading)).cumsum(axis=1)


def yaw(degrees: np.ndarray) -> np.ndarray:
    return rotations.matrices(degrees[:, None], "y")
