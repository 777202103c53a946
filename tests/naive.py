"""Slow, obvious twins of the fast code."""

import itertools

import numpy as np
from scipy.stats import multivariate_normal, norm


def kernel(theta, a, b):
    return (
        theta[0] * np.exp(-0.5 * theta[1] * (a[:, None] - b) ** 2)
        + theta[2]
        + theta[3] * np.outer(a, b)
    )


def dense_gp(theta, noise, inputs, targets, queries):
    """Eqs. 7-9, and the marginal likelihood."""
    covariance = kernel(theta, inputs, inputs) + noise * np.eye(len(inputs))
    cross = kernel(theta, inputs, queries)
    gain = np.linalg.solve(covariance, cross)
    variance = np.diag(kernel(theta, queries, queries) - cross.T @ gain)
    return gain.T @ targets, variance, multivariate_normal(cov=covariance).logpdf(targets)


def paths(chain, frames):
    """Every path, as ((start, class, tempo), ...), with its joint probability."""
    classes, tempos, longest, _ = chain.curves.shape

    def extend(start, odds):
        for c, r, length in itertools.product(range(classes), range(tempos), range(1, longest + 1)):
            if start + length <= 0:
                continue
            lengths = chain.lengths[c, r]
            seen = np.arange(max(start, 0), min(start + length, len(frames)))
            density = norm.pdf(frames[seen], chain.curves[c, r, seen - start], np.sqrt(chain.noise))
            if chain.covariance is not None:
                spread = chain.covariance[c] * np.sqrt(np.outer(chain.noise, chain.noise))
                density = multivariate_normal(cov=spread).pdf(
                    frames[seen] - chain.curves[c, r, seen - start]
                )
            weight = odds[c] / tempos * lengths[length - 1] * np.nanprod(density)
            if start <= 0:
                weight /= lengths @ np.arange(1, longest + 1)
            if start + length >= len(frames):
                yield ((start, c, r),), weight
            elif weight:
                for rest, more in extend(start + length, chain.transition[c]):
                    yield ((start, c, r), *rest), weight * more

    total = {}
    for start in range(1 - longest, 1):
        for path, weight in extend(start, chain.first):
            total[path] = total.get(path, 0) + weight
    return total


def partitions(size):
    """Every way to cut `size` items into runs, as lists of (start, stop)."""
    for cuts in itertools.product([False, True], repeat=size - 1):
        yield list(itertools.pairwise([0, *np.flatnonzero(cuts) + 1, size]))
