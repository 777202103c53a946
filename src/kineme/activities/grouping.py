"""Grouping bouts into classes, however many bouts there are."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from kineme.activities.bouts import Bouts
from kineme.activities.linkage import Linkage
from kineme.activities.matching import dissimilarities

THRESHOLD = 0.27
"""The dissimilarity up to which two groups are one activity."""
LABEL_PULLS = 0.1, 0.5
"""If the labels are all the classes, they grow before other groups do. Otherwise they attract."""
MOST_BOUTS = 1200
"""More are grouped in batches first. Each batch is then a subject, and its groups are its bouts."""


@dataclass(frozen=True)
class Limits:
    """The fewest and the most classes that a user allows."""

    fewest: int = 1
    most: float = np.inf


def group(bouts: Bouts, limits: Limits) -> np.ndarray:
    """Find the classes of some bouts.

    Parameters
    ----------
    bouts : in the order of their subjects, and of time

    Returns
    -------
    (B,) each bout's class, or -1 if its group is too small to be one. The classes that a user
    labelled keep their numbers, and the others follow from the longest down.
    """
    covariance, members, separation = bouts.covariance, np.arange(len(bouts)), 0.0
    pull = LABEL_PULLS[bool(limits.most > bouts.labels.max() + 1)]
    while len(bouts) > MOST_BOUTS:
        bouts, joined = _condensed(bouts, covariance, separation, pull)
        members, separation = joined[members], THRESHOLD
    groups, classes = _cut(_linkage(bouts, covariance, separation, pull), limits)
    return numbered(groups, classes, bouts)[members]


def _linkage(bouts: Bouts, covariance: np.ndarray, separation: float, pull: float) -> Linkage:
    """`separation` is added within a subject, to keep apart the groups that a batch told apart."""
    within = bouts.subjects[:, None] == bouts.subjects
    np.fill_diagonal(within, False)
    return Linkage(bouts, dissimilarities(bouts, covariance) + separation * within, pull)


def _cut(linkage: Linkage, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Merge up to the threshold, within the limits. Returns each bout's group, and the classes."""
    groups, classes = linkage.groups.copy(), linkage.largest(limits.fewest)
    has_enough = False
    while True:
        found = linkage.classes()
        if len(found) >= limits.fewest:
            groups, classes, has_enough = linkage.groups.copy(), found, True
        elif not has_enough and linkage.alive.sum() >= limits.fewest:
            groups, classes = linkage.groups.copy(), linkage.largest(limits.fewest)
        cost, kept, joining = linkage.cheapest()
        if cost == np.inf or (cost > THRESHOLD and len(found) <= limits.most):
            return groups, classes
        linkage.merge(kept, joining)


def numbered(groups: np.ndarray, classes: np.ndarray, bouts: Bouts) -> np.ndarray:
    """(B,) each bout's class, given its group: labels first, then from the longest down."""
    labels = np.full(len(groups), np.inf)
    labels[groups[bouts.labels >= 0]] = bouts.labels[bouts.labels >= 0]
    durations = np.bincount(groups, bouts.durations, len(groups))
    numbers = np.full(len(groups), -1)
    numbers[classes[np.lexsort([-durations[classes], labels[classes]])]] = range(len(classes))
    return numbers[groups]


def _condensed(
    bouts: Bouts, covariance: np.ndarray, separation: float, pull: float
) -> tuple[Bouts, np.ndarray]:
    """About half as many bouts at most, and which of them each of the given ones joined."""
    parts: list[Bouts] = []
    members = []
    for subject, rows in enumerate(_batches(bouts.subjects)):
        batch = bouts[rows]
        linkage = _linkage(batch, covariance, separation, pull)
        while True:
            cost, kept, joining = linkage.cheapest()
            if cost == np.inf or (cost > THRESHOLD and 2 * linkage.alive.sum() <= len(batch)):
                break
            linkage.merge(kept, joining)
        members.append(sum(map(len, parts)) + np.unique(linkage.groups, return_inverse=True)[1])
        parts.append(_as_bouts(batch, linkage).tagged(subjects=subject, follows=False))
    return reduce(add, parts), np.concatenate(members)


def _batches(subjects: np.ndarray) -> list[slice]:
    """Runs of at most `MOST_BOUTS`, which end where a subject does if they can."""
    size = int(np.ceil(len(subjects) / np.ceil(len(subjects) / MOST_BOUTS)))
    ends = np.append(np.flatnonzero(np.diff(subjects)) + 1, len(subjects))
    batches, start = [], 0
    while start < len(subjects):
        reachable = ends[(ends > start + size // 2) & (ends <= start + MOST_BOUTS)]
        stop = min(start + size, len(subjects))
        if len(reachable):
            stop = int(reachable[np.abs(reachable - stop).argmin()])
        batches.append(slice(start, stop))
        start = stop
    return batches


def _as_bouts(batch: Bouts, linkage: Linkage) -> Bouts:
    """One for each group."""
    alive = np.flatnonzero(linkage.alive)
    shares = (alive[:, None] == linkage.groups) * batch.durations / linkage.durations[alive, None]
    return replace(
        batch[alive],
        means=shares @ batch.means,
        durations=linkage.durations[alive],
        movement=linkage.movement[alive],
        runs=linkage.runs[alive],
        labels=linkage.labels[alive],
    )
