"""What the activity model sees: the posture, energy and coordination of each short step of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from kineme.activities.logarithm import shifts_above, traceless_logarithms
from kineme.features import smoothing
from kineme.features.movement import rest_threshold

STEPS_PER_MEMORY = 6
BANDS = 0.025, 0.07, 0.2, 0.6
"""In memories, the widths of the Gaussian filters whose differences are the frequency bands."""
WINDOW = 0.15
"""In memories, the width of the Gaussian window that describes a step."""
DELAY = 0.05
"""In memories. Coordination sets the frames this long before and after a frame side by side."""
ENERGY_FLOOR = 0.003
COORDINATION_FLOOR = 0.01
"""Both are shares of the usual movement. They keep the logarithms from magnifying sensor noise."""
SHARES = 0.25, 0.25, 0.5
"""Of the description's variance: posture, energy and coordination."""
SYNERGIES = 8
LOUDEST_FEATURES = 256
DIMENSIONS = 48
SAMPLE_STEPS = 3000


class Description(NamedTuple):
    """One row for each step: its (F,) values, and the share of it that is not rest."""

    values: np.ndarray
    moving: np.ndarray


@dataclass(frozen=True)
class Filters:
    """The time scales of a description, in frames, and the floors of its logarithms."""

    step: int
    bands: tuple[float, ...]
    window: float
    delay: int
    energy_floor: float = 1.0
    logarithm_shifts: tuple[float, ...] = ()

    def smoothed(self, components: np.ndarray) -> list[np.ndarray]:
        """The components, then ever slower copies of them."""
        frames = components.astype(np.float32)
        return [frames, *(smoothing.smoothed(frames, width) for width in self.bands)]

    def in_steps(self, values: np.ndarray) -> np.ndarray:
        """(T, N) as (steps, step, N). The last step is filled with the last frame."""
        filler = values[-1:].repeat(-len(values) % self.step, axis=0)
        padded = np.concatenate([values, filler]) if len(filler) else values
        return padded.reshape(-1, self.step, values.shape[1])

    def windowed(self, per_step: np.ndarray) -> np.ndarray:
        return smoothing.smoothed(per_step, self.window / self.step)

    def mean_square(self, values: np.ndarray) -> np.ndarray:
        """(steps, N) over each step's window."""
        steps = self.in_steps(values)
        return self.windowed(np.einsum("stn,stn->sn", steps, steps) / self.step)

    def movement_energy(self, smoothed: list[np.ndarray]) -> np.ndarray:
        """(steps,) in all the bands but the fastest, where a still sensor has its noise."""
        return self.mean_square(smoothed[1] - smoothed[-1]).sum(axis=1)


@dataclass(frozen=True)
class Describer:
    """Describes principal components at one frame rate.

    Attributes
    ----------
    memory : the data's time scale, in frames
    readout : (N, D) from components to the features whose energy is measured
    synergies : (N, K) the leading directions of movement, whose coordination is measured
    rest_energy : steps with less movement than this are at rest
    centre, axes : (M,) and (M, F), from the measurements to the description
    """

    memory: float
    filters: Filters
    readout: np.ndarray
    synergies: np.ndarray
    rest_energy: float
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, series: Sequence[np.ndarray], memory: float, readout: np.ndarray) -> Self:
        """Take every scale from the frames that move, so that no amount of rest changes it.

        Parameters
        ----------
        series : (T, N) principal components, with nothing missing
        memory : the data's time scale, in frames
        readout : (N, D) from the components back to the features
        """
        filters = Filters(
            step=max(round(memory / STEPS_PER_MEMORY), 1),
            bands=tuple(width * memory for width in BANDS),
            window=WINDOW * memory,
            delay=max(round(DELAY * memory), 1),
        )
        smoothed = [filters.smoothed(x) for x in series]
        energy = np.concatenate([filters.movement_energy(x) for x in smoothed])
        rest_energy = rest_threshold(energy)
        moving = energy >= rest_energy
        movement = np.concatenate([filters.in_steps(x[0] - x[-1]) for x in smoothed])[moving]
        movement = movement.reshape(-1, movement.shape[2]).astype(float)
        covariance = movement.T @ movement / len(movement) + 1e-9 * np.eye(movement.shape[1])
        readout, synergies = _loudest(readout, covariance), _synergies(covariance)
        energy_of_synergy = float(np.trace(covariance)) / synergies.shape[1]
        filters = replace(
            filters,
            energy_floor=ENERGY_FLOOR * float(np.trace(covariance)) / readout.shape[1],
            logarithm_shifts=shifts_above(COORDINATION_FLOOR * energy_of_synergy),
        )
        measured = [_measure(x, filters, readout, synergies) for x in smoothed]
        parts = [np.concatenate(part) for part in zip(*measured, strict=True)]
        return cls(memory, filters, readout, synergies, rest_energy, *_principal(parts, moving))

    @property
    def steps_per_memory(self) -> float:
        return self.memory / self.filters.step

    def __call__(self, components: np.ndarray) -> Description:
        """Describe (T, N) components that have nothing missing."""
        smoothed = self.filters.smoothed(components)
        measured = np.hstack(_measure(smoothed, self.filters, self.readout, self.synergies))
        moving = self.filters.movement_energy(smoothed) >= self.rest_energy
        return Description(((measured - self.centre) @ self.axes).astype(float), moving)


def _loudest(readout: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The columns of the features that move most."""
    energy = (readout * (covariance @ readout)).sum(axis=0)
    count = np.clip(np.count_nonzero(energy), 1, LOUDEST_FEATURES)
    return readout[:, np.argsort(-energy, kind="stable")[:count]].astype(np.float32)


def _synergies(covariance: np.ndarray) -> np.ndarray:
    """The leading principal axes, half whitened, with their total variance kept."""
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = variances[::-1][:SYNERGIES], axes[:, ::-1][:, :SYNERGIES]
    gain = np.sqrt(variances.sum() / np.sqrt(variances).sum())
    return (axes * gain / variances**0.25).astype(np.float32)


def _measure(
    smoothed: list[np.ndarray], filters: Filters, readout: np.ndarray, synergies: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each step's posture, energy and coordination."""
    posture = filters.windowed(filters.in_steps(smoothed[0]).mean(axis=1))
    bands = (faster - slower for faster, slower in pairwise(smoothed))
    energy = np.hstack([filters.mean_square(band @ readout) for band in bands])
    movement = (smoothed[0] - smoothed[-1]) @ synergies
    return posture, np.log(energy + filters.energy_floor), _coordination(movement, filters)


def _coordination(movement: np.ndarray, filters: Filters) -> np.ndarray:
    """The matrix logarithm of the covariance of earlier and later movement, less its overall size.

    It says which parts move together and which leads, however large the movement is.
    """
    rows = np.arange(-filters.delay, len(movement) + filters.delay)
    padded = movement.take(rows, axis=0, mode="clip")
    pairs = filters.in_steps(np.hstack([padded[2 * filters.delay :], padded[: len(movement)]]))
    covariance = filters.windowed(pairs.swapaxes(1, 2) @ pairs / filters.step)
    return traceless_logarithms(covariance, filters.logarithm_shifts)


def _principal(parts: list[np.ndarray], moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the leading axes of the measurements, with each part at its share."""
    centre = np.concatenate([part[moving].mean(axis=0) for part in parts])
    variances = np.array([part[moving].var(axis=0).sum() for part in parts])
    scale = np.sqrt(SHARES / (variances + 1e-6)).repeat([part.shape[1] for part in parts])
    if len(centre) <= DIMENSIONS:
        return centre, np.diag(scale).astype(np.float32)
    # Some rest comes along, so that the axes can tell one still posture from another.
    steps = [np.flatnonzero(moving), np.flatnonzero(~moving)]
    steps[0] = steps[0][:: len(steps[0]) // SAMPLE_STEPS + 1]
    steps[1] = steps[1][:: 16 * len(steps[1]) // len(steps[0]) + 1]
    sample = (np.hstack([part[np.concatenate(steps)] for part in parts]) - centre) * scale
    count = min(DIMENSIONS, len(sample))
    _, _, axes = randomized_svd(sample.astype(np.float32), count, n_iter=2, random_state=0)
    return centre, (scale[:, None] * axes.T).astype(np.float32)
