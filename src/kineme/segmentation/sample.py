"""Choosing the frames that a fit sets its scales by: those of fast recordings, where they move."""

from dataclasses import dataclass
from itertools import repeat
from typing import Self

import numpy as np

from kineme.corpus import Corpus, Piece
from kineme.features import clock
from kineme.features.summaries import column_means, thinned
from kineme.sampling import Window, weighted_windows

SLOWEST = 0.25
"""A recording at less than this share of the leading frame rate would hide the others' movement."""
LEADING_FRAMES = 2000
"""The leading rate is the highest at which there are this many frames, or half of all."""
CELL_FRAMES = 2048
PROBES_PER_CELL = 32
PROBED_CHANNELS = 128
REST_SHARE = 0.2
"""Of a sample, what is spread evenly over time whether anything moves or not."""


@dataclass(frozen=True)
class Sampler:
    """The recordings that set the scales, cut into cells, with how much each cell moves."""

    cells: list[Window]
    density: np.ndarray

    @classmethod
    def survey(cls, corpus: Corpus) -> Self:
        rates = np.array([clock.rate(recording) for recording in corpus.recordings])
        lengths = np.array([len(recording) for recording in corpus.recordings])
        order = np.argsort(-rates)
        enough = lengths[order].cumsum() >= min(LEADING_FRAMES, lengths.sum() / 2)
        fast = rates >= SLOWEST * rates[order][enough.argmax()]
        cells = [cell for cell in corpus.tiles(repeat(CELL_FRAMES)) if fast[cell.recording]]
        spreads = np.array(corpus.map(_spreads, cells))
        # What a channel does in its stillest cell is noise, and a glitch is not the usual movement.
        spreads -= spreads.min(axis=0)
        usual = np.square(spreads).sum(axis=0) / (spreads.sum(axis=0) + 1e-300)
        movement = np.minimum(spreads / (usual + 1e-300), 1).mean(axis=1)
        return cls(cells, movement + REST_SHARE * movement.mean() + 1e-9)

    def windows(self, size: int, pieces: int) -> list[Window]:
        """At most about `size` frames, in `pieces` runs that are cut where a recording ends."""
        return weighted_windows(self.cells, self.density, size, pieces)


def _spreads(piece: Piece) -> np.ndarray:
    """(PROBED_CHANNELS,) mean absolute deviations, in the order of the channels' names."""
    recording = piece.recording
    channels = thinned(np.argsort(recording.channels), PROBED_CHANNELS)
    probes = thinned(recording.frames, PROBES_PER_CELL)[:, channels]
    spreads = column_means(np.abs(probes - column_means(probes)))
    return np.pad(spreads, (0, PROBED_CHANNELS - len(spreads)))
