"""Fitted dynamics with their coding: forecasts, and their errors, in a recording's own channels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kineme.dynamics.examples import origin_range, spread
from kineme.dynamics.interface import WARM_UP, Dynamics
from kineme.forecasting.coding import Coding, filled_forward

CHUNK_VALUES = 32_000
"""Frames times features that are forecast at once."""


class Track(NamedTuple):
    """A recording in the model's channels. Only frames from `first_target` on are judged."""

    frames: np.ndarray
    size: float
    first_target: int = 0


@dataclass(frozen=True)
class Predictor:
    coding: Coding
    dynamics: Dynamics

    def states(self, track: Track, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunks of `rows`, each with its states."""
        inputs = filled_forward(self.coding.encode(track.frames, track.size))
        step = max(CHUNK_VALUES // max(inputs.shape[1], 32), 1)
        chunks = np.split(rows, range(step, len(rows), step))
        return zip(chunks, self.dynamics.states(inputs, chunks), strict=True)

    def from_states(
        self, states: np.ndarray, horizons: np.ndarray, last: np.ndarray, size: float
    ) -> np.ndarray:
        predicted = self.dynamics.predict(states, self.coding.needed(horizons))
        return self.coding.decode(predicted, horizons, last, size)

    def forecasts(
        self, track: Track, rows: np.ndarray, horizons: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunks of `rows`, each with its (rows, horizons, D) forecasts."""
        last = filled_forward(self.coding.kinematics.completed(track.frames, track.size))
        for chunk, states in self.states(track, rows):
            yield chunk, self.from_states(states, horizons, last[chunk], track.size)

    def ahead(self, track: Track, rows: np.ndarray, horizons: np.ndarray) -> np.ndarray:
        return np.concatenate([x for _, x in self.forecasts(track, rows, horizons)])

    def residuals(
        self, tracks: list[Track], horizons: np.ndarray, most: int
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """From about `most` origins: a track's index, some rows, and (rows, horizons, D) errors.

        An error is NaN where there is no frame to judge it by.
        """
        longest = int(horizons.max())
        origins = [origin_range(len(x.frames), x.first_target, longest, WARM_UP) for x in tracks]
        for i, (track, rows) in enumerate(zip(tracks, spread(origins, most), strict=True)):
            for chunk, predicted in self.forecasts(track, rows, horizons) if len(rows) else ():
                times = chunk[:, None] + horizons
                judged = (times >= track.first_target) & (times < len(track.frames))
                actual = track.frames[np.minimum(times, len(track.frames) - 1)]
                errors = self.coding.kinematics.difference(actual, predicted)
                yield i, chunk, np.where(judged[..., None], errors, np.nan)
