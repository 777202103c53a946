"""How well found labels agree with true ones (section 4.2 of the HVGH paper).

Labels are one value per frame, of any type. A found label of -1 is an error wherever it stands.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.special import comb

from kineme.errors import KinemeError

PAPER_TOLERANCE = 0.05
BASELINES = {"A": 1, "B": 2, "C": 0.5}


class BoundaryScore(NamedTuple):
    precision: float
    recall: float
    f: float


class _Overlap(NamedTuple):
    """Labels come in runs, so this takes far less time than there are frames."""

    table: np.ndarray  # the frames shared by each true and found class
    labelled: np.ndarray  # which columns are not -1
    cells: np.ndarray  # of each run, in the table
    lengths: np.ndarray  # of each run

    @classmethod
    def of(cls, truth: ArrayLike, found: ArrayLike) -> "_Overlap":
        truth, found = np.asarray(truth), np.asarray(found)
        if truth.shape != found.shape or truth.ndim != 1 or not truth.size:
            raise KinemeError(
                f"expected one label per frame on both sides, got {truth.shape} and {found.shape}"
            )
        starts = np.flatnonzero(
            np.append(True, (truth[1:] != truth[:-1]) | (found[1:] != found[:-1]))
        )
        (rows, i), (columns, j) = (
            np.unique(x[starts], return_inverse=True) for x in (truth, found)
        )
        cells, lengths = i * len(columns) + j, np.diff(starts, append=len(truth))
        table = np.bincount(cells, lengths, len(rows) * len(columns)).reshape(len(rows), -1)
        return cls(table, columns != -1, cells, lengths)

    def matched_runs(self) -> np.ndarray:
        table, pairs = self.table * self.labelled, np.zeros(self.table.shape, bool)
        pairs[linear_sum_assignment(table, maximize=True)] = True
        return (pairs & (table > 0)).ravel()[self.cells]

    def hamming_error(self) -> float:
        return float(self.lengths[~self.matched_runs()].sum() / self.lengths.sum())

    def purity(self) -> float:
        return float(self.table.max(axis=0) @ self.labelled / self.lengths.sum())

    def adjusted_rand_index(self) -> float:
        both, true, found, every = (
            comb(self.table.sum(axis), 2).sum() for axis in ((), 1, 0, None)
        )
        chance, best = true * found / max(every, 1), (true + found) / 2
        return float((both - chance) / (best - chance)) if both != best else 1.0


def matched(truth: ArrayLike, found: ArrayLike) -> np.ndarray:
    """(T,) whether each frame is right under the best one-to-one matching of classes."""
    overlap = _Overlap.of(truth, found)
    return overlap.matched_runs().repeat(overlap.lengths)


def hamming_error(truth: ArrayLike, found: ArrayLike) -> float:
    """The share of frames that are not `matched` (eq. 33)."""
    return _Overlap.of(truth, found).hamming_error()


def purity(truth: ArrayLike, found: ArrayLike) -> float:
    """The share of frames that carry the most common true label of their found class."""
    return _Overlap.of(truth, found).purity()


def adjusted_rand_index(truth: ArrayLike, found: ArrayLike) -> float:
    """Agreement on pairs of frames: 1 is perfect, and 0 is chance."""
    return _Overlap.of(truth, found).adjusted_rand_index()


def boundaries(labels: ArrayLike) -> np.ndarray:
    """The frames at which the label changes."""
    labels = np.asarray(labels)
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def boundary_score(
    truth: Sequence[np.ndarray], found: Sequence[np.ndarray], tolerance: ArrayLike
) -> BoundaryScore:
    """Eqs. 34-36, with boundaries matched one to one and counted over all recordings.

    Parameters
    ----------
    truth, found : one sorted array of boundary frames per recording
    tolerance : in frames, one for all recordings or one each
    """
    tolerances = np.broadcast_to(tolerance, len(truth))
    hits = sum(
        _hits(*(np.asarray(x).tolist() for x in each))
        for each in zip(truth, found, tolerances, strict=True)
    )
    n_true, n_found = sum(map(len, truth)), sum(map(len, found))
    return BoundaryScore(
        hits / n_found if n_found else float(not n_true),
        hits / n_true if n_true else 1.0,
        2 * hits / (n_true + n_found) if n_true + n_found else 1.0,
    )


def _hits(truth: list[int], found: list[int], tolerance: float) -> int:
    """On a line, pairing the earliest boundaries that can pair gives a largest matching."""
    i = j = hits = 0
    while i < len(truth) and j < len(found):
        if abs(truth[i] - found[j]) <= tolerance:
            i, j, hits = i + 1, j + 1, hits + 1
        elif truth[i] < found[j]:
            i += 1
        else:
            j += 1
    return hits


def scores(
    truth: Sequence[np.ndarray],
    found: Sequence[np.ndarray],
    fps: ArrayLike,
    tolerance_seconds: float = 0.5,
    cuts: Sequence[np.ndarray] | None = None,
) -> dict[str, float]:
    """Every metric, with classes shared across the recordings.

    Parameters
    ----------
    truth, found : one array of labels per recording; frames whose truth is -1 are not scored
    fps : one rate for all recordings or one each
    cuts : the found boundaries of each recording, if not simply where its labels change
    """
    known = [labels != -1 for labels in truth]
    pair = [
        np.concatenate([x[k] for x, k in zip(side, known, strict=True)]) for side in (truth, found)
    ]
    true_cuts = [boundaries(labels) for labels in truth]
    cuts = [boundaries(labels) for labels in found] if cuts is None else cuts
    cuts = [c[k[c] | k[c - 1]] for c, k in zip(cuts, known, strict=True)]
    lenient = boundary_score(true_cuts, cuts, [PAPER_TOLERANCE * len(x) for x in truth])
    strict = boundary_score(true_cuts, cuts, np.multiply(fps, tolerance_seconds))
    return {
        "classes": int((overlap := _Overlap.of(*pair)).labelled.sum()),
        "hamming_error": overlap.hamming_error(),
        "adjusted_rand_index": overlap.adjusted_rand_index(),
        "purity": overlap.purity(),
        **{f"{name}_5%": value for name, value in lenient._asdict().items()},
        **{f"{name}_{tolerance_seconds:g}s": value for name, value in strict._asdict().items()},
    }


def random_segmentation(
    truth: Sequence[np.ndarray], factor: float, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Labels and boundaries of `factor` times as many segments as are true, at random."""
    n_classes = len(
        {label for x in truth for label in np.unique(x[np.append(0, boundaries(x))])} - {-1}
    )
    found, cuts = [], []
    for labels in truth:
        count = min(max(round(factor * (len(boundaries(labels)) + 1)), 1), len(labels))
        cuts.append(np.sort(rng.choice(len(labels) - 1, count - 1, replace=False)) + 1)
        found.append(
            rng.integers(n_classes, size=count).repeat(np.diff([0, *cuts[-1], len(labels)]))
        )
    return found, cuts


def random_baselines(
    truth: Sequence[np.ndarray],
    fps: ArrayLike,
    tolerance_seconds: float = 0.5,
    trials: int = 100,
    random_state: int = 0,
) -> dict[str, dict[str, float]]:
    """Mean `scores` of the paper's baselines: as many segments (A), twice (B), half (C)."""
    rng, means = np.random.default_rng(random_state), {}
    for name, factor in BASELINES.items():
        draws = (random_segmentation(truth, factor, rng) for _ in range(trials))
        rows = [scores(truth, found, fps, tolerance_seconds, cuts) for found, cuts in draws]
        means[name] = {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}
    return means
