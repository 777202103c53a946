import itertools

import naive
import numpy as np
import pytest

from kineme.activities.bouts import best_path, change_points
from kineme.activities.cost import Cost
from kineme.activities.merging import Prices, merge

COST = Cost(size=2, ridge=0.1, word_weight=3.0)


def frames(rng, size, centre=0.0):
    return centre + rng.normal(size=(size, 2)), rng.dirichlet(np.ones(4), size)


def test_cost_is_a_log_determinant_and_an_entropy(rng):
    motion, words = frames(rng, 50)
    statistics, shares = COST.statistics(motion, words)[None], words.mean(axis=0)
    covariance = np.cov(motion.T, bias=True) / 0.1 + np.eye(2)
    expected = 50 * (np.log(np.linalg.det(covariance)) - 3 * shares @ np.log(shares))
    assert COST(statistics)[0] == pytest.approx(expected)
    assert COST.per_frame(statistics, motion, words)[0].sum() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("shortest", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_change_points_are_the_cheapest_partition(seed, shortest):
    rng = np.random.default_rng(seed)
    blocks = np.array([COST.statistics(*frames(rng, 5, rng.choice([0, 3]))) for _ in range(9)])
    allowed = [runs for runs in naive.partitions(9) if min(b - a for a, b in runs) >= shortest]
    best = min(
        allowed,
        key=lambda runs: (COST(np.array([blocks[a:b].sum(axis=0) for a, b in runs])) + 8).sum(),
    )
    assert list(np.bincount(change_points(blocks, COST, 8, shortest, 9))) == [
        b - a for a, b in best
    ]


@pytest.mark.parametrize("shortest", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_best_path_is_the_cheapest_with_no_short_bout(seed, shortest):
    costs = np.random.default_rng(seed).normal(size=(8, 3))
    allowed = (
        p
        for p in itertools.product(range(3), repeat=8)
        if all(len(list(run)) >= shortest for _, run in itertools.groupby(p))
    )
    best = min(allowed, key=lambda p: costs[range(8), p].sum() + 0.5 * np.count_nonzero(np.diff(p)))
    assert tuple(best_path(costs, 0.5, shortest)) == best


@pytest.mark.parametrize(
    ("fewest", "most", "expected"),
    [(1, np.inf, [0, 1, 0, 2, 1]), (1, 2, [0, 0, 0, 1, 0]), (5, 5, [0, 1, 2, 3, 4])],
)
def test_like_classes_merge_within_the_limits(rng, fewest, most, expected):
    statistics = np.array(
        [COST.statistics(*frames(rng, 100, centre)) for centre in (0, 4, 0, 40, 4)]
    )
    assert (
        list(merge(statistics, np.zeros((5, 5)), COST, Prices(1, 5, 0), fewest, most)) == expected
    )
