import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from kineme import KinemeError, metrics


@pytest.mark.parametrize("seed", range(10))
def test_hamming_error_is_the_best_of_all_matchings(seed):
    truth, found = np.random.default_rng(seed).integers([[3], [5]], size=(2, 40))
    best = min(
        np.mean(np.take(order, found) != truth) for order in itertools.permutations(range(5))
    )
    assert metrics.hamming_error(truth, found) == pytest.approx(best)


def test_finer_classes_are_pure_but_wrong_and_unlabelled_frames_are_neither():
    truth = list("aaaabbbb")
    assert (
        metrics.purity(truth, [0, 0, 1, 1, 2, 2, 2, 2]),
        metrics.hamming_error(truth, [0, 0, 1, 1, 2, 2, 2, 2]),
    ) == (1, 0.25)
    assert metrics.hamming_error(truth, [0, 0, 0, 0, -1, -1, -1, -1]) == 0.5
    assert metrics.hamming_error(truth, list("xxxxyyyy")) == 0
    with pytest.raises(KinemeError, match="one label per frame"):
        metrics.purity(truth, [0])


@pytest.mark.parametrize("seed", range(10))
def test_boundaries_are_matched_one_to_one(seed):
    rng = np.random.default_rng(seed)
    truth, found = (
        np.sort(rng.choice(100, 8, replace=False)),
        np.sort(rng.choice(100, 12, replace=False)),
    )
    near = np.abs(truth[:, None] - found) <= 4
    hits = near[linear_sum_assignment(near, maximize=True)].sum()
    assert metrics.boundary_score([truth], [found], 4) == pytest.approx(
        (hits / 12, hits / 8, hits / 10)
    )


def test_scores_use_both_tolerances_and_skip_unknown_truth():
    truth, found = np.repeat([0, 1, -1], [100, 100, 0]), np.repeat([1, 0], [108, 92])
    scores = metrics.scores([truth], [found], fps=10)
    assert (scores["f_5%"], scores["f_0.5s"], scores["hamming_error"]) == pytest.approx(
        (1, 0, 0.04)
    )
    truth[100:108] = -1
    assert metrics.scores([truth], [found], fps=10)["hamming_error"] == pytest.approx(0)


def test_random_baselines_trade_precision_for_recall():
    rows = metrics.random_baselines([np.arange(1000) // 100 % 4], fps=30)
    assert rows["B"]["recall_5%"] > rows["A"]["recall_5%"] > rows["C"]["recall_5%"]
    assert rows["B"]["precision_5%"] < rows["A"]["precision_5%"] < rows["C"]["precision_5%"]


@pytest.mark.parametrize(("size", "classes"), [(1, 1), (30, 1), (30, 30), (200, 4)])
def test_the_adjusted_rand_index_is_scikit_learns(rng, size, classes):
    truth, found = rng.integers(-1, classes, (2, size)).repeat(3, axis=1)
    for other in (found, truth, np.zeros_like(truth)):
        assert metrics.adjusted_rand_index(truth, other) == pytest.approx(
            adjusted_rand_score(truth, other), abs=1e-12
        )
