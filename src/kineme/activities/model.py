"""The fitted activities, and how they are fitted.

An activity is a Gaussian over latent pose and motion, with a histogram over snippets. A labelling
costs what its frames cost under their activities, plus a price for each switch, each class and
the entropy of the labels. Time is counted in memories and prices in the data's own cost per
memory, so that neither the frame rate nor the kind of sensor changes the balance.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from kineme.activities.bouts import best_path, change_points
from kineme.activities.constants import Constants
from kineme.activities.cost import Cost
from kineme.activities.description import Codebook, Motion
from kineme.activities.merging import Prices, distinctness, merge
from kineme.metrics import hamming_error

BLOCKS_PER_MEMORY = 3
LONGEST_FIRST_BOUT = 10
"""In memories. Longer bouts come back whole when their pieces are merged."""
CHAIN_SPREAD = 1.6
"""The chains' memories lie evenly within this factor of the estimate."""


@dataclass(frozen=True)
class Activities:
    motion: Motion
    codebook: Codebook
    cost: Cost
    statistics: np.ndarray  # one row per activity
    memory: float  # in frames
    switch_price: float  # in frames' costs
    shortest: int  # frames in a bout
    trust: np.ndarray  # (C,) how distinct each activity is, and how far the chains agreed on it

    def __len__(self) -> int:
        return len(self.statistics)

    def label(self, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (T,) activities of one stretch, the confidence in each and how strange it is."""
        motion = self.motion(latent)
        costs, strangeness = self.cost.per_frame(self.statistics, motion, self.codebook(motion))
        path = best_path(costs, self.switch_price, self.shortest)
        nearby = uniform_filter1d(costs, self.shortest, axis=0, mode="nearest") * self.memory
        own, local = (np.arange(len(path)), path), softmax(-nearby / self.switch_price, axis=1)
        return path, local[own] * self.trust[path], strangeness[own]


@dataclass(frozen=True)
class _Chain:
    """One search, with a codebook and a memory of its own."""

    motion: list[np.ndarray]
    codebook: Codebook
    cost: Cost
    memory: float
    constants: Constants
    given: list[int]  # the classes of the first stretches, which a user labelled

    @property
    def known(self) -> int:
        return max(self.given, default=-1) + 1

    def _with_given(self, labels: list[np.ndarray]) -> list[np.ndarray]:
        return [np.full(len(x), c) for x, c in zip(self.motion, self.given, strict=False)] + labels

    @property
    def _free(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(zip(self.motion, self.words, strict=True))[len(self.given) :]

    @cached_property
    def words(self) -> list[np.ndarray]:
        return [self.codebook(x) for x in self.motion]

    @cached_property
    def prices(self) -> Prices:
        whole = self.statistics([np.zeros(len(x), int) for x in self.motion])
        unit, c = max(self.cost(whole)[0] / whole[0, 0], 1e-6), self.constants
        return Prices(c.switch_price * unit, c.class_price * unit, c.label_price * unit)

    @property
    def shortest(self) -> int:
        return max(round(self.constants.shortest_bout * self.memory), 1)

    def statistics(self, labels: list[np.ndarray]) -> np.ndarray:
        motion, words, label = (np.concatenate(x) for x in (self.motion, self.words, labels))
        members = np.split(label.argsort(kind="stable"), np.bincount(label).cumsum()[:-1])
        return np.array([self.cost.statistics(motion[m], words[m]) for m in members]) / self.memory

    def first_bouts(self) -> list[np.ndarray]:
        """Every bout as a class of its own."""
        width = max(round(self.memory / BLOCKS_PER_MEMORY), 1)
        limits = (
            max(round(self.shortest / width), 1),
            round(LONGEST_FIRST_BOUT * self.memory / width),
        )
        labels, count = [], self.known
        for motion, words in self._free:
            blocks = self.cost.blocks(motion, words, width)
            bout = change_points(blocks / self.memory, self.cost, self.prices.switch, *limits)
            labels.append(count + bout.repeat(width)[: len(motion)])
            count += bout[-1] + 1
        return self._with_given(labels)

    def recut(self, labels: list[np.ndarray]) -> list[np.ndarray]:
        statistics, price = self.statistics(labels), self.switch_price
        costs = (self.cost.per_frame(statistics, *x)[0] for x in self._free)
        paths = [best_path(x, price, self.shortest) for x in costs]
        return _compacted(self._with_given(paths), self.known)

    @property
    def switch_price(self) -> float:
        """In frames' costs. Half of the first price paid for a new class, and none is made now."""
        return self.prices.switch / 2 * self.memory

    def run(self, fewest: int, most: float) -> list[np.ndarray]:
        labels = self.first_bouts()
        prices = self.prices._replace(switch=self.prices.switch / 2)
        for _ in range(2):
            statistics = self.statistics(labels)
            switches = np.zeros((len(statistics),) * 2)
            for x in labels:
                np.add.at(switches, (x[:-1], x[1:]), x[:-1] != x[1:])
            merged = merge(
                statistics,
                switches,
                self.cost,
                prices,
                fewest,
                most,
                self.known,
                self.constants.label_pull,
            )
            labels = self.recut([merged[x] for x in labels])
        return labels


def _compacted(labels: list[np.ndarray], known: int) -> list[np.ndarray]:
    """After the `known` ones, classes are numbered from the most frames down."""
    frames = np.bincount(np.concatenate(labels))
    frames[:known] = frames.sum()
    rank = np.argsort(np.argsort(-frames, kind="stable"))
    return [rank[x] for x in labels]


def _count(labels: list[np.ndarray]) -> int:
    return max(int(x.max()) for x in labels) + 1


def fit_activities(
    latents: list[np.ndarray],
    memory: float,
    rng: np.random.Generator,
    constants: Constants,
    fewest: int = 1,
    most: float = np.inf,
    examples: Sequence[list[np.ndarray]] = (),
    several: bool = False,
) -> Activities:
    """Run several chains on complete latents, and keep the one that agrees best with the rest.

    `examples` has some stretches of each of the first classes, which stay apart. `several` says
    that the latents come from more than one recording.
    """
    describe = Motion.fit(latents, constants, several and bool(examples))
    given = [c for c, each in enumerate(examples) for _ in each]
    motion = [describe(z) for z in itertools.chain(*examples, latents)]
    whole = np.concatenate(motion)
    cost = Cost(
        whole.shape[1], constants.ridge * max(whole.var(axis=0).sum(), 1), constants.word_weight
    )
    chains, results = [], []
    for factor in CHAIN_SPREAD ** np.linspace(-1, 1, constants.chains + 2)[1:-1]:
        codebook = Codebook.fit(whole, max(round(memory / 10), 1), constants, rng)
        chain = _Chain(motion, codebook, cost, memory * factor, constants, given)
        # Only a shorter time scale can give more activities than the data offers by itself.
        while _count(labels := chain.run(fewest, most)) < fewest and chain.memory > 1:
            chain = replace(chain, memory=chain.memory / 1.5)
        chains.append(chain)
        results.append(labels)
    flat = [np.concatenate(labels) for labels in results]
    chosen = int(np.argmin([sum(hamming_error(a, b) for b in flat) for a in flat]))
    chain, labels = chains[chosen], results[chosen]
    statistics = chain.statistics(labels)
    agreement = np.mean([_best_overlap(flat[chosen], other) for other in flat], axis=0)
    return Activities(
        describe,
        chain.codebook,
        cost,
        statistics,
        chain.memory,
        chain.switch_price,
        chain.shortest,
        agreement * distinctness(statistics, cost, chain.prices),
    )


def _best_overlap(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(C,) each class's Jaccard index with its nearest counterpart."""
    table = np.zeros((labels.max() + 1, other.max() + 1))
    np.add.at(table, (labels, other), 1)
    return (table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table)).max(axis=1)
