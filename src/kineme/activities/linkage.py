"""Average linkage between groups of bouts, weighing how long they last and who does them."""

import numpy as np

from kineme.activities.bouts import Bouts

EVIDENCE = 3.0
"""In memories. Groups whose runs are about this short count as half as dissimilar."""
SWITCH_SAVING = 0.3
"""Taken off the dissimilarity of two groups, for each switch between them in a memory."""
SAME_SUBJECT = 1.5
"""The weight of a difference within a subject, if many subjects do both groups, and none one."""
SHORTEST_RUN = 2.5
"""In memories. A group whose runs are shorter is a transition, unless it is common."""
COMMON_SHARE = 0.02
"""Of the movement."""


class Linkage:
    """Groups of bouts that merge two at a time. A group has the number of its first bout.

    Parameters
    ----------
    bouts : in the order of their subjects, and of time
    dissimilarity : (B, B)
    label_pull : multiplies the cost of merging a group that has a label with one that has none

    Attributes
    ----------
    groups : (B,) the group of each bout
    alive : (B,) whether a group has this number
    durations, movement, runs, labels : (B,) those of `Bouts`, for each group
    """

    def __init__(self, bouts: Bouts, dissimilarity: np.ndarray, label_pull: float = 1.0) -> None:
        self._label_pull = label_pull
        self.groups = np.arange(len(bouts))
        self.alive = np.ones(len(bouts), bool)
        self.durations, self.movement = bouts.durations.copy(), bouts.movement.copy()
        self.runs, self.labels = bouts.runs.copy(), bouts.labels.copy()
        subjects = np.unique(bouts.subjects, return_inverse=True)[1]
        self._performers = np.eye(subjects.max() + 1, dtype=np.float32)[subjects]
        self._n_performers = np.ones(len(bouts))
        pairs = np.outer(bouts.durations, bouts.durations)
        pairs_within = pairs * (subjects[:, None] == subjects)
        switches = np.diag(bouts.follows[1:], 1)
        # For two groups, sums over their pairs of bouts. "Within" is within one subject.
        self._sums = np.stack(
            [
                pairs * dissimilarity,
                pairs_within * dissimilarity,
                pairs_within,
                switches | switches.T,
            ]
        )
        self._own = np.zeros((2, len(bouts)))  # each group's mean dissimilarity, overall and within
        self._costs = np.array([self._costs_of(group) for group in range(len(bouts))], np.float32)

    def _costs_of(self, group: int) -> np.ndarray:
        """(B,) the cost of merging a group with each other one."""
        costs = self._dissimilarity(group)
        run_lengths = self.durations / self.runs
        evidence = run_lengths[group] * run_lengths / (run_lengths[group] + run_lengths)
        costs *= evidence / (evidence + EVIDENCE)
        switches = self._sums[3, group]
        costs -= SWITCH_SAVING * switches * (1 / self.durations[group] + 1 / self.durations)
        if self.labels[group] >= 0:
            labelled = np.where(self.labels == self.labels[group], -np.inf, np.inf)
            costs = np.where(self.labels >= 0, labelled, self._label_pull * costs)
        else:
            costs[self.labels >= 0] *= self._label_pull
        costs[~self.alive] = costs[group] = np.inf
        return costs

    def _dissimilarity(self, group: int) -> np.ndarray:
        """(B,) how much more unlike each other group a group is than both are unlike themselves.

        A difference that the same subjects show again and again counts for more.
        """
        overall, within, pairs_within, _ = self._sums[:, group]
        own_overall, own_within = (self._own[:, group, None] + self._own) / 2
        overall = overall / (self.durations[group] * self.durations) - own_overall
        within = within / np.maximum(pairs_within, 1e-12) - own_within
        both = self._performers @ self._performers[group]
        either = self._n_performers + self._n_performers[group] - both
        return np.maximum(overall, SAME_SUBJECT * both / (either + 1) * within)

    def cheapest(self) -> tuple[float, int, int]:
        """The least cost of a merge, and its two groups."""
        kept, joining = divmod(int(self._costs.argmin()), len(self._costs))
        return float(self._costs[kept, joining]), kept, joining

    def merge(self, kept: int, joining: int) -> None:
        self.runs[kept] += self.runs[joining] - self._sums[3, kept, joining]
        self.durations[kept] += self.durations[joining]
        self.movement[kept] += self.movement[joining]
        self.labels[kept] = max(self.labels[kept], self.labels[joining])
        self._performers[kept] = np.maximum(self._performers[kept], self._performers[joining])
        self._n_performers[kept] = self._performers[kept].sum()
        self._sums[:, kept] += self._sums[:, joining]
        self._sums[:, kept, kept] += self._sums[:, kept, joining]
        self._sums[:, :, kept] = self._sums[:, kept]
        overall, within, pairs_within, _ = self._sums[:, kept, kept]
        self._own[:, kept] = overall / self.durations[kept] ** 2, within / pairs_within
        self.groups[self.groups == joining] = kept
        self.alive[joining] = False
        self._costs[joining] = self._costs[:, joining] = np.inf
        self._costs[kept] = self._costs[:, kept] = self._costs_of(kept)

    def classes(self) -> np.ndarray:
        """The groups that are large enough to be a class, or else the largest one."""
        lasting = self.durations >= SHORTEST_RUN * self.runs
        common = self.movement >= max(COMMON_SHARE * self.movement[self.alive].sum(), SHORTEST_RUN)
        large = self.alive & (lasting | common | (self.labels >= 0))
        return np.flatnonzero(large) if large.any() else self.largest(1)

    def largest(self, count: int) -> np.ndarray:
        """At most `count` groups: those with labels, then the longest."""
        order = np.lexsort([-self.durations, self.labels < 0])
        return order[self.alive[order]][:count]
