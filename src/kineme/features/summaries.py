"""Statistics down the first axis that skip NaN, and give 0 where there is nothing else."""

import numpy as np


def column_means(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def column_medians(values: np.ndarray) -> np.ndarray:
    middle = (~np.isnan(values)).sum(axis=0, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0])


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced rows."""
    return values[:: -(-len(values) // most) or 1]
