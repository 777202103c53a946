"""Telling activities, whose movement comes back, from the phases of one short movement."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from kineme.activities.matching import squared_distances
from kineme.activities.model import Activities

SHORT = 64
"""In memories. In more data than this, classes that are only phases take turns and are merged."""


def are_phases(activities: Activities, series: list[np.ndarray]) -> bool:
    """Whether short data, when it comes back to a moment, is mostly in another class by then.

    Each moment is paired with its closest return, at least a memory away. The classes are phases
    if the pairs share a class less than half-way from chance to always.

    Parameters
    ----------
    series : (T, N) components at the activities' frame rate, with nothing missing
    """
    frames, memory = np.concatenate(series), activities.memory
    if len(frames) > SHORT * memory or len(activities) == 1:
        return False
    labels = np.concatenate([activities.label(x)[0] for x in series])
    time = np.arange(len(frames))
    reach = max(round(memory / 5), 1)
    snippets = np.hstack([frames[np.clip(time + x, 0, time[-1])] for x in (-reach, 0, reach)])
    distances = squared_distances(snippets, snippets)
    distances[distances > minimum_filter1d(distances, 3)] = np.inf  # drifting away is no return
    distances[np.abs(time[:, None] - time) < memory] = np.inf
    shared = np.mean(labels[distances.argmin(axis=1)] == labels)
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    return bool(shared < (1 + chance) / 2)
