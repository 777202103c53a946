"""States paired with their futures at every horizon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kineme.dynamics.interface import Part
from kineme.dynamics.memory import Memory


def origin_range(n_frames: int, first_target: int, longest: int, warm_up: int) -> range:
    """The frames with a target in view. The warm-up gives way if a horizon would have none."""
    return range(max(min(warm_up, n_frames - longest - 1), first_target - longest, 0), n_frames - 1)


def spread(ranges: Sequence[range], most: int) -> list[np.ndarray]:
    """At most `most` frames in all, evenly over the ranges, from first to last."""
    ends = np.cumsum([0, *map(len, ranges)])
    chosen = np.linspace(0, ends[-1] - 1, min(ends[-1], most)).round().astype(int)
    groups = np.split(chosen, chosen.searchsorted(ends[1:-1]))
    return [
        group - end + each.start for group, end, each in zip(groups, ends, ranges, strict=False)
    ]


@dataclass(frozen=True)
class Examples:
    """In order of how far they can see, so that each horizon's examples are a prefix."""

    states: np.ndarray  # (N, S)
    frame: np.ndarray  # (N,) index into `targets` of the last frame seen
    reach: np.ndarray  # (N,) the longest horizon that its stretch has a frame for
    nearest: np.ndarray  # (N,) the shortest horizon whose frame is not mere context
    targets: np.ndarray

    @classmethod
    def of(
        cls, memory: Memory, parts: Sequence[Part], longest: int, most: int, warm_up: int
    ) -> Self:
        """At most about `most` examples, spread evenly."""
        origins = [origin_range(len(p.inputs), p.first_target, longest, warm_up) for p in parts]
        columns, offset = [], 0
        for part, rows in zip(parts, spread(origins, most), strict=True):
            last = len(part.inputs) - 1
            columns.append(
                (
                    memory.states(part.inputs, rows),
                    rows + offset,
                    last - rows,
                    part.first_target - rows,
                )
            )
            offset += len(part.inputs)
        states, frame, reach, nearest = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(-np.minimum(reach, longest), kind="stable")
        return cls(
            states[order],
            frame[order],
            reach[order],
            nearest[order],
            np.concatenate([p.targets for p in parts]),
        )

    def at(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The examples that have a target at this horizon, and those targets."""
        rows = np.flatnonzero((self.reach >= horizon) & (self.nearest <= horizon))
        return rows, self.targets[self.frame[rows] + horizon]

    def products(
        self, left: np.ndarray, right: np.ndarray, horizons: Sequence[int]
    ) -> Iterator[np.ndarray]:
        """`left.T @ right` over the examples of each falling horizon, grown from the one before."""
        total, done = np.zeros((left.shape[1], right.shape[1])), 0
        for horizon in horizons:
            count = int(np.count_nonzero(self.reach >= horizon))
            total = total + left[done:count].T @ right[done:count]
            done = count
            yield total
