"""Keypoints and markers, centred, turned to a common heading and measured in body sizes."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from kineme.features import travel
from kineme.features.summaries import column_means, column_medians

PAIR_VALUES = 2_000_000


class Placement(NamedTuple):
    """Where a body is in each frame."""

    ground: np.ndarray
    height: np.ndarray
    heading: np.ndarray


@dataclass(frozen=True)
class Shape:
    """A body's usual pose, against which whichever of its points are seen can be placed."""

    columns: np.ndarray  # (K, 2) x and z, or (K, 3) with the height between them
    template: np.ndarray  # the same shape
    weight: np.ndarray  # (K,) higher for points that keep their place on the body
    bones: np.ndarray  # (B, 2) a tree of the steadiest pairs of points
    lengths: np.ndarray  # (B,)

    @classmethod
    def fit(cls, columns: np.ndarray, frames: np.ndarray) -> Self:
        """From frames that are already in body sizes, by generalised Procrustes analysis."""
        frames = frames[np.argsort(np.isnan(frames[:, columns]).sum(axis=(1, 2)), kind="stable")]
        points = frames[:, columns]
        mean, spread = pair_distances(points)
        bones = np.argwhere(minimum_spanning_tree(spread + 0.1 * mean).toarray())
        first = np.nan_to_num(points[0] - column_means(points[0]))
        shape = cls(columns, first, np.ones(len(columns)), bones, mean[*bones.T])
        for _ in range(4):
            aligned = shape._aligned(frames, shape.place(frames))
            template = column_means(aligned)
            variance = column_means(np.square(aligned - template)).sum(axis=1)
            weight = 1 / (variance + variance.mean() / 2 + 1e-6)
            weight *= ~np.isnan(aligned[:, :, 0]).all(axis=0)
            shape = cls(columns, template, weight, bones, shape.lengths)
        return shape

    @property
    def width(self) -> int:
        return self.columns.size + 1 + self.columns.shape[1]

    def spans(self, frames: np.ndarray) -> np.ndarray:
        """(B,) the median length of each bone, 0 for one that is never seen."""
        start, end = (frames[:, self.columns[side]] for side in self.bones.T)
        return column_medians(np.linalg.norm(end - start, axis=2))

    def place(self, frames: np.ndarray) -> Placement:
        """The weighted least-squares fit of the template; missing where it would be a guess."""
        points = frames[:, self.columns]
        seen = ~np.isnan(points.sum(axis=2))
        points, weight = np.where(seen[..., None], points, 0), seen * self.weight
        enough = np.count_nonzero(weight, axis=1) >= min(len(self.columns), 2)
        weight = weight * (1 / np.where(enough, weight.sum(axis=1), np.nan))[:, None]
        ground, usual = _ground(points), _ground(self.template)
        centre, offset = (weight * ground).sum(axis=1), weight @ usual
        match = (weight * ground) @ usual.conj() - centre * offset.conj()
        heading = np.angle(match + 1e-9, deg=True)
        height = (weight * (points - self.template)[..., 1]).sum(axis=1)
        return Placement(centre - offset * travel.direction(heading), height, heading)

    def _aligned(self, frames: np.ndarray, at: Placement) -> np.ndarray:
        points = frames[:, self.columns]
        ground = (_ground(points) - at.ground[:, None]) * travel.direction(-at.heading)[:, None]
        return self._points(ground, points[..., 1] - at.height[:, None])

    def placed(self, aligned: np.ndarray, at: Placement) -> np.ndarray:
        ground = _ground(aligned) * travel.direction(at.heading)[..., None] + at.ground[..., None]
        return self._points(ground, aligned[..., 1] + at.height[..., None])

    def _points(self, ground: np.ndarray, height: np.ndarray) -> np.ndarray:
        solid = self.columns.shape[1] == 3
        return np.stack([ground.imag, *[height] * solid, ground.real], axis=-1)

    def encode(self, frames: np.ndarray, at: Placement, span: float) -> np.ndarray:
        """(T, width): the pose, then rates per `span` frames, compressed to damp tracking jumps."""
        rates = [travel.turns(at.heading), travel.strides(at.ground, at.heading)]
        rates += [travel.steps(at.height)] * (self.columns.shape[1] == 3)
        compressed = np.arcsinh(np.column_stack(rates) * span)
        return np.hstack([self._aligned(frames, at).reshape(len(frames), -1), compressed])

    def carry_on(
        self, start: Placement, features: np.ndarray, span: float, rate_limit: float
    ) -> tuple[np.ndarray, Placement]:
        """(N, H, K, 2 or 3) points from (N, H, width) features, and where they put the body."""
        pose, compressed = np.split(features, [self.columns.size], axis=2)
        rates = np.sinh(np.clip(compressed, -rate_limit, rate_limit)) / span
        heading = travel.headings(start.heading, rates[..., 0])
        ground = start.ground[:, None] + travel.covered(heading, rates[..., 1:3])
        at = Placement(ground, start.height[:, None] + rates[..., -1].cumsum(axis=1), heading)
        return self.placed(pose.reshape(*heading.shape, *self.columns.shape), at), at


def _ground(points: np.ndarray) -> np.ndarray:
    return points[..., -1] + 1j * points[..., 0]


def pair_distances(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(K, K) the mean and spread of each distance, both 0 for a pair never seen together."""
    points = points[:: len(points) * points.shape[1] ** 2 // PAIR_VALUES + 1]
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
    mean = column_medians(distances)
    return mean, column_means(np.abs(distances - mean))


def radius(points: np.ndarray) -> float:
    """How far (T, K, 2 or 3) points typically lie from their centre; 0 if that is never seen."""
    offsets = points - column_means(points.swapaxes(0, 1))[:, None]
    radii = np.sqrt(column_means(np.square(offsets).sum(axis=2).T))
    return float(np.median(radii[radii > 0])) if radii.any() else 0.0


def relations(places: list[Placement], near: float) -> list[np.ndarray]:
    """For each pair of bodies: nearness and, as far as they are near, how each faces the other."""
    features = []
    for a, b in combinations(places, 2):
        apart = b.ground - a.ground
        nearness = near / (near + np.abs(apart))
        bearing = np.angle(apart, deg=True)
        angles = np.column_stack([bearing - a.heading, b.heading - a.heading, bearing - b.heading])
        facing = travel.direction(angles) * nearness[:, None]
        features += [near * nearness, facing.real, facing.imag]
    return features


def arranged(
    features: np.ndarray, count: int, near: float, least_nearness: float
) -> list[Placement]:
    """Places for `count` bodies, the first at the origin, from one frame's `relations`."""
    places = [Placement(np.zeros(1, complex), np.zeros(1), np.zeros(1))]
    for pair in features.reshape(-1, 7)[: count - 1]:
        distance = near * (near / np.clip(pair[:1], least_nearness, near) - 1)
        bearing, heading, _ = np.degrees(np.arctan2(pair[4:], pair[1:4]))[:, None]
        places.append(Placement(distance * travel.direction(bearing), np.zeros(1), heading))
    return places
