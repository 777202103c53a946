"""Generated recordings that come with their true labels."""

from typing import NamedTuple

import numpy as np

from kineme.body import Body, Joint
from kineme.recording import Recording

FPS = 30.0
_TRUNK = ["pelvis", "waist", "spine", "chest", "neck", "head"]
_LIMB = [
    "clavicle",
    "shoulder",
    "elbow",
    "wrist",
    "hand",
    "thumb",
    "hip",
    "knee",
    "ankle",
    "foot",
    "toes",
    "heel",
]
JOINTS = [*_TRUNK, *(f"{side}_{joint}" for side in ("left", "right") for joint in _LIMB)]


class Labelled(NamedTuple):
    recordings: list[Recording]
    units: list[np.ndarray]
    activities: list[np.ndarray]


def _shapes(count: int, dims: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 4, dims) weights of smooth curves."""
    return rng.normal(size=(count, 4, dims)) / np.sqrt([1, 1, 2, 3])[:, None]


def _perform(
    shape: np.ndarray,
    length: float,
    wave: np.ufunc,
    rng: np.random.Generator,
    tempos: tuple[float, float] | None = None,
) -> np.ndarray:
    """One repetition, up to 5% larger or smaller than usual."""
    frames = round(length / rng.uniform(*tempos) if tempos else length * rng.uniform(0.85, 1.15))
    phase = (np.arange(frames) + 0.5) / frames
    return wave(np.pi * np.outer(phase, np.arange(1, 5))) @ shape * rng.uniform(0.95, 1.05)


def unit_stream(
    n_units: int,
    n_channels: int = 90,
    repeats: int = 16,
    n_recordings: int = 4,
    random_state: int = 0,
    tempos: tuple[float, float] | None = None,
) -> Labelled:
    """Units in random order, in four dimensions that a random network maps to the channels.

    Each is performed within 15% of its usual speed, or at any between the two `tempos`.
    """
    rng = np.random.default_rng(random_state)
    shapes, lengths = _shapes(n_units, 4, rng), rng.uniform(22, 38, n_units)
    inner, outer = rng.normal(size=(4, 32)) / 2, rng.normal(size=(32, n_channels)) / 32**0.5
    result = Labelled([], [], [])
    for i, order in enumerate(
        np.array_split(rng.permutation(n_units * repeats) % n_units, n_recordings)
    ):
        parts = [_perform(shapes[unit], lengths[unit], np.cos, rng, tempos) for unit in order]
        frames = np.tanh(np.concatenate(parts) @ inner) @ outer
        result.recordings.append(
            Recording(frames + 0.05 * rng.normal(size=frames.shape), FPS, name=f"stream_{i}")
        )
        result.units.append(order.repeat([len(part) for part in parts]))
        result.activities.append(np.zeros(len(frames), int))
    return result


def skeleton(n_activities: int = 4, n_recordings: int = 3, random_state: int = 0) -> Labelled:
    """Thirty joints of three angles. An activity is a posture and two units done from it."""
    rng = np.random.default_rng(random_state)
    channels = tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")
    body = Body(tuple(Joint(channels[i : i + 3], "xyz") for i in range(0, len(channels), 3)))
    synergies = rng.normal(size=(8, len(channels))) / 8**0.5
    postures, shapes = rng.normal(size=(n_activities, 8)), _shapes(2 * n_activities, 8, rng)
    lengths = rng.uniform(25, 40, 2 * n_activities).tolist()
    result = Labelled([], [], [])
    for i in range(n_recordings):
        order = np.concatenate(
            [
                2 * a + rng.permutation(rng.integers(6, 10)) % 2
                for a in rng.permutation(n_activities)
            ]
        )
        parts = [_perform(shapes[unit], lengths[unit], np.sin, rng) for unit in order]
        units = order.repeat([len(part) for part in parts])
        eased = np.mean(
            [
                postures[units[np.clip(np.arange(len(units)) + k, 0, len(units) - 1)] // 2]
                for k in range(-3, 4)
            ],
            axis=0,
        )
        degrees = 60 * np.tanh((eased + np.concatenate(parts)) @ synergies / 2)
        result.recordings.append(
            Recording(degrees + rng.normal(size=degrees.shape), FPS, channels, f"demo_{i}", body)
        )
        result.units.append(units)
        result.activities.append(units // 2)
    return result
