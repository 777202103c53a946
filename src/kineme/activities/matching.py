"""How unlike two bouts are, once the difference between their subjects is allowed for.

Two people's versions of an activity may be further apart than two activities of one person. But
each is still the other's nearest in that person. So only the distance beyond that of each bout's
best match counts. Bouts that are each other's best match also show how subjects differ: by an
offset each, which is taken away, and along some directions, which are given less weight.
"""

from dataclasses import replace

import numpy as np

from kineme.activities.bouts import Bouts

SHRINKAGE = 0.5
"""Of the classes' covariance toward a sphere."""
ROUNDS = 4
PERSONAL_WEIGHT = 2.0
"""Of the differences between matched bouts, against the variation within a bout."""
MATCH_SOFTNESS = 0.05
"""How fast a match's weight falls as the bouts are less than each other's best."""
OFFSET_PRIOR = 0.2
NEIGHBOURHOOD = 0.1
"""A subject with little variety offers no choice, so its match must be in this nearest share."""
VARIED = 0.5
"""Of the variance between all bouts."""
PROBES = 256


def squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(R, C) between (R, F) and (C, F) points."""
    lengths = np.square(rows).sum(axis=1)[:, None] + np.square(columns).sum(axis=1)
    return np.maximum(lengths - 2 * rows @ columns.T, 0)


def whitening(covariance: np.ndarray, shrinkage: float, unit: np.ndarray) -> np.ndarray:
    """(F, F) whitens a covariance that is shrunk toward a sphere.

    It is scaled so that the covariance `unit` gets a total variance of 1.
    """
    variances, axes = np.linalg.eigh(covariance)
    matrix = axes / np.sqrt(variances + shrinkage * variances.mean())
    return matrix / np.sqrt(np.trace(matrix.T @ unit @ matrix))


def shared_gaussians(
    values: np.ndarray, labels: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (F, F) whitening of a shared covariance, and each class's (C, F) whitened mean.

    A class with no members lies far from everything.
    """
    members = labels[:, None] == np.arange(n_classes)
    counts = members.sum(axis=0)[:, None]
    means = members.T @ values / np.maximum(counts, 1)
    residuals = values - means[labels]
    covariance = residuals.T @ residuals / len(labels) + 1e-6 * np.eye(values.shape[1])
    matrix = whitening(covariance, SHRINKAGE, covariance)
    return matrix, np.where(counts > 0, means @ matrix, 1e3)


def dissimilarities(bouts: Bouts, covariance: np.ndarray) -> np.ndarray:
    """How unlike each pair of bouts is: 0 for two subjects' bouts that are each other's best match.

    Parameters
    ----------
    bouts : in the order of their subjects
    covariance : (F, F) of the description within a bout

    Returns
    -------
    (B, B) in a unit between the variation within a bout and that between bouts
    """
    subjects = np.unique(bouts.subjects, return_inverse=True)[1]
    weights = _weights(bouts)
    between = subjects[:, None] != subjects
    variation, means = covariance, bouts.means
    for remaining in range(ROUNDS if between.any() else 0, -1, -1):
        points = _embedded(means, weights, whitening(variation, 1.0, covariance))
        distances, allowed = _best_matches(points, weights, subjects)
        excess = distances - allowed
        if remaining:
            matches = np.exp(-excess / (MATCH_SOFTNESS * (allowed + 1)))
            matches *= between * np.outer(weights, weights)
            variation = covariance + PERSONAL_WEIGHT * _scatter(bouts.means, matches)
            means = means - _offsets(means, matches, _variety(points, weights, subjects), subjects)
    return excess


def with_subjects(bouts: Bouts, subjects: np.ndarray) -> Bouts:
    """Pool the recordings of each subject that have too little variety to be matched alone.

    A varied recording stays a subject of its own, since a sensor is seldom worn the same way twice.

    Parameters
    ----------
    bouts : in the order of their recordings, each of which is their subject so far
    subjects : the subject of each recording, as a number from 0
    """
    recordings = np.unique(bouts.subjects, return_inverse=True)[1]
    weights = _weights(bouts)
    points = _embedded(bouts.means, weights, whitening(bouts.covariance, 1.0, bouts.covariance))
    is_varied = _variety(points, weights, recordings)[recordings] >= VARIED
    pooled = np.where(is_varied, bouts.subjects, len(subjects) + subjects[bouts.subjects])
    return replace(bouts, subjects=pooled).by_subject()


def _weights(bouts: Bouts) -> np.ndarray:
    """By the root, a long bout has more say than a short one, but not all of it. Rest has none."""
    return np.sqrt(bouts.movement) + 1e-3


def _embedded(means: np.ndarray, weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Whitened and centred, then scaled half-way to a total variance of 1."""
    points = (means - np.average(means, axis=0, weights=weights)) @ matrix
    variance = np.average(np.square(points).sum(axis=1), weights=weights)
    return points / (1 + variance) ** 0.25


def _variances(points: np.ndarray, weights: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """(S,) the total variance of each subject's points."""
    firsts = np.flatnonzero(np.diff(subjects, prepend=-1))
    totals = np.add.reduceat(weights, firsts)
    centres = np.add.reduceat(points * weights[:, None], firsts) / totals[:, None]
    squares = np.square(points - centres[subjects]).sum(axis=1)
    return np.add.reduceat(weights * squares, firsts) / totals


def _variety(points: np.ndarray, weights: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """(S,) each subject's variance, over that of all."""
    overall = _variances(points, weights, np.zeros_like(subjects))
    return _variances(points, weights, subjects) / (overall + 1e-12)


def _best_matches(
    points: np.ndarray, weights: np.ndarray, subjects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (B, B) squared distances, and the part of each that is put down to the subjects."""
    distances = squared_distances(points, points)
    np.fill_diagonal(distances, 0)
    firsts = np.flatnonzero(np.diff(subjects, prepend=-1))
    nearest = np.minimum.reduceat(distances, firsts, axis=1)
    shares = (np.arange(PROBES) + 0.5) / PROBES
    probes = np.searchsorted(weights.cumsum(), shares * weights.sum())
    rank = int(NEIGHBOURHOOD * PROBES)
    neighbourhood = np.partition(distances[:, probes], rank, axis=1)[:, rank, None]
    usual_pair = 2 * _variances(points, weights, subjects)
    nearest = np.minimum(nearest, np.maximum(usual_pair, neighbourhood))[:, subjects]
    return distances, np.sqrt(nearest * nearest.T)


def _scatter(means: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """(F, F) half the mean outer product of the differences between matched bouts."""
    differences = matches.sum(axis=1)[:, None] * means - matches @ means
    return means.T @ differences / (matches.sum() + 1e-9)


def _offsets(
    means: np.ndarray, matches: np.ndarray, variety: np.ndarray, subjects: np.ndarray
) -> np.ndarray:
    """(B, F) each bout's subject's offset, by least squares on the matches.

    The offset of a subject with little variety is held near 0, since it may be the activity itself.
    """
    firsts = np.flatnonzero(np.diff(subjects, prepend=-1))
    links = np.add.reduceat(np.add.reduceat(matches, firsts), firsts, axis=1)
    degrees = links.sum(axis=1)
    prior = OFFSET_PRIOR * degrees.mean() / np.square(variety + 1e-3) + 1e-9
    pulls = np.add.reduceat(matches.sum(axis=1)[:, None] * means - matches @ means, firsts)
    return np.linalg.solve(np.diag(degrees + prior) - links, pulls)[subjects]
