"""A forest of decision trees as plain arrays, so that it is saved and applied with no pickle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

TREES = 40
SMALLEST_LEAF = 10


@dataclass(frozen=True)
class Forest:
    """The nodes of all the trees, end to end. A node comes before its children.

    Attributes
    ----------
    roots : (trees,)
    children : (nodes, 2) for values up to the threshold and above it; both 0 at a leaf
    features, thresholds : (nodes,)
    shares : (nodes, C) of each class, with every class given the same total weight
    """

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, labels: np.ndarray, n_classes: int) -> Self:
        """Extremely randomised trees, from (S, F) values and their (S,) labels."""
        from sklearn.ensemble import ExtraTreesClassifier

        rarest = np.bincount(labels)[labels].min()
        leaf = int(np.clip(rarest // 3, 1, SMALLEST_LEAF))
        model = ExtraTreesClassifier(TREES, min_samples_leaf=leaf, random_state=0)
        model.fit(values, labels, sample_weight=1 / np.bincount(labels)[labels])
        trees = [each.tree_ for each in model.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        local = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        children = [np.where(x > 0, x + root, 0) for x, root in zip(local, roots, strict=True)]
        shares = np.zeros((sum(map(len, children)), n_classes), np.float32)
        shares[:, model.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots=roots,
            children=np.concatenate(children),
            features=np.concatenate([tree.feature for tree in trees]).clip(min=0),
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            shares=shares,
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(S, C) the mean share of each class in the leaves that (S, F) values reach."""
        totals = np.zeros((len(values), self.shares.shape[1]))
        arrays = self.roots, self.children, self.features, self.thresholds, self.shares
        _add_leaves(np.ascontiguousarray(values, np.float32), *arrays, totals)
        return totals / len(self.roots)


@njit(nogil=True, cache=True)
def _add_leaves(
    values: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    shares: np.ndarray,
    totals: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(values)):
            node = root
            while children[node, 0]:
                node = children[node, int(values[row, features[node]] > thresholds[node])]
            for c in range(shares.shape[1]):
                totals[row, c] += shares[node, c]
