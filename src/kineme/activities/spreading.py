"""Carrying a user's labels to the bouts that match the labelled ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

from kineme.activities.bouts import Bouts
from kineme.activities.description import Description
from kineme.activities.grouping import Limits, group
from kineme.activities.matching import with_subjects
from kineme.metrics import boundaries, purity

PURE = 0.95
SHORTEST_BOUT = 1.5
"""In memories."""
EDGE = 0.4
"""In memories. Nobody places the ends of a label more exactly."""


def label_runs(labels: Sequence[np.ndarray]) -> list[tuple[int, int, int]]:
    """Each run of one label, as its stretch, its start and its stop."""
    return [
        (i, start, stop)
        for i, each in enumerate(labels)
        for start, stop in pairwise([0, *boundaries(each).tolist(), len(each)])
        if each[start] >= 0
    ]


def are_bouts(
    descriptions: Sequence[Description], labels: Sequence[np.ndarray], steps_per_memory: float
) -> bool:
    """Whether labels are the size of activities: they last, and change where the movement does."""
    runs = label_runs(labels)
    if np.median([stop - start for _, start, stop in runs]) < SHORTEST_BOUT * steps_per_memory:
        return False
    bouts = reduce(add, (Bouts.cut(x, steps_per_memory) for x in descriptions))
    numbers = np.arange(len(bouts)).repeat(_steps(bouts, steps_per_memory))
    firsts = np.cumsum([0, *map(len, labels)])
    edge = int(EDGE * steps_per_memory)
    rows = np.concatenate(
        [firsts[i] + np.arange(start + edge, stop - edge) for i, start, stop in runs]
    )
    return purity(np.concatenate(labels)[rows], numbers[rows]) >= PURE


def spread(
    descriptions: Sequence[Description],
    labels: Sequence[np.ndarray],
    recordings: np.ndarray,
    subjects: np.ndarray,
    steps_per_memory: float,
    limits: Limits,
) -> list[np.ndarray]:
    """The class of each step, once the bouts are grouped around the labelled ones.

    Parameters
    ----------
    descriptions, labels, recordings : for each stretch; a step's label is -1 if it has none
    subjects : the subject of each recording
    limits : if they allow more classes than labels, unlike movement gets classes after the labels'

    Returns
    -------
    For each stretch, the class of each step, or -1 in a transition
    """
    parts: list[Bouts] = []
    for (values, moving), own, recording in zip(descriptions, labels, recordings, strict=True):
        for start, stop in pairwise([0, *boundaries(own).tolist(), len(own)]):
            bouts = Bouts.cut(Description(values[start:stop], moving[start:stop]), steps_per_memory)
            bouts.follows[0] = start > 0
            parts.append(bouts.tagged(subjects=recording, labels=own[start]))
    bouts = reduce(add, parts)
    bouts = replace(bouts, places=np.arange(len(bouts)))
    ordered = with_subjects(bouts.by_subject(), subjects)
    classes = np.empty(len(bouts), int)
    classes[ordered.places] = group(ordered, limits)
    per_step = classes.repeat(_steps(bouts, steps_per_memory))
    return np.split(per_step, np.cumsum([len(x) for x in labels])[:-1])


def _steps(bouts: Bouts, steps_per_memory: float) -> np.ndarray:
    return np.round(bouts.durations * steps_per_memory).astype(int)
