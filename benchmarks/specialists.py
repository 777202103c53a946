"""The few lines that a specialist would write for each kind of unit. Each is told what it needs."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale


def repetitions(frames):
    """The count in one set, from the first strong peak of its autocorrelation."""
    x = scale(frames.astype(float))
    lags = np.arange(1, len(x) // 4)
    correlation = np.array([(x[lag:] * x[:-lag]).mean() for lag in lags])
    peaks = find_peaks(correlation)[0]
    return len(x) / lags[peaks[correlation[peaks] > 0.7 * correlation[peaks].max()][0]]


def stride_starts(frames, fps, channels):
    """The deepest dips of the left foot's pitch rate."""
    rate = frames[:, channels.index("left_gyr_y")]
    sides = (find_peaks(x, height=0.5 * x.max(), distance=0.7 * fps)[0] for x in (rate, -rate))
    return max(zip((rate.max(), -rate.min()), sides, strict=True), key=lambda x: x[0])[1]


def syllables(job, seed):
    """25 k-means classes on speed, two heights and two distances."""
    rows = []
    for frames in job.frames:
        nose, neck, anus, chest, _, _, right_hand, _, _ = frames.reshape(-1, 9, 3).swapaxes(0, 1)
        speed = np.linalg.norm(gaussian_filter1d(chest[:, :2], 2, axis=0, order=1), axis=1)
        distances = (np.linalg.norm(nose - other, axis=1) for other in (anus, right_hand))
        features = np.column_stack([speed, nose[:, 2], neck[:, 2], *distances])
        rows.append(uniform_filter1d(features, 5, axis=0))
    return KMeans(25, n_init=1, random_state=seed).fit_predict(
        scale(np.concatenate(rows, dtype=float))
    )


def _count(job):
    return len(set(job.truth) - {""})


def speed_minima(job, point):
    """Cuts at minima of one point's speed, then k-means on each piece's displacement."""
    columns = [job.channels.index(f"{point}_{axis}") for axis in "xyz"]
    moves, lengths = [], []
    for frames in job.frames:
        path = gaussian_filter1d(frames[:, columns], job.fps / 10, axis=0)
        speed = np.linalg.norm(np.gradient(path, axis=0), axis=1)
        cuts = find_peaks(-speed, prominence=0.3 * speed.mean(), distance=0.7 * job.fps)[0]
        for piece in np.split(path, cuts):
            moves.append(piece[-1] - piece[0])
            lengths.append(len(piece))
    return KMeans(_count(job), n_init=10, random_state=0).fit_predict(moves).repeat(lengths)


def contact(job):
    """Before, during and after the force is high."""
    columns, found = [job.channels.index(f"f_{axis}") for axis in "xyz"], []
    for frames in job.frames:
        force = np.linalg.norm(frames[:, columns] - frames[0, columns], axis=1)
        touching = np.flatnonzero(force > 0.4 * force.max())
        found.append(np.searchsorted(touching[[0, -1]], np.arange(len(frames))))
    return np.concatenate(found)


def mixture(job):
    frames = scale(np.concatenate(job.frames, dtype=float))
    return GaussianMixture(_count(job), n_init=3, random_state=0).fit_predict(frames)
