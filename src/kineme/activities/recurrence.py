"""Telling activities, whose movement comes back, from the phases of one short movement."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from kineme.activities.model import Activities

SHORT = 32
"""In memories. Less data than this understates its own memory."""
LEAST_RECURRENCE = 1 / 3


def are_phases(activities: Activities, latents: list[np.ndarray]) -> bool:
    """Whether short data seldom returns to a moment, a memory or more away, in the same class."""
    time = np.arange(sum(map(len, latents)))
    if len(time) > SHORT * activities.memory:
        return False
    motion = np.concatenate([activities.motion(z) for z in latents])
    labels = np.concatenate([activities.label(z)[0] for z in latents])
    probes = time[:: len(time) // 256 + 1]
    distance = np.square(motion).sum(axis=1) - 2 * motion[probes] @ motion.T
    distance[distance > minimum_filter1d(distance, 3)] = np.inf  # drifting away is no return
    distance[np.abs(probes[:, None] - time) < activities.memory] = np.inf
    return bool(np.mean(labels[distance.argmin(axis=1)] == labels[probes]) < LEAST_RECURRENCE)
