"""The two fitted levels of HVGH, applied to principal components."""

import math
from dataclasses import dataclass

import numpy as np

from kineme.activities.gaussian_words import GaussianWords
from kineme.activities.model import Activities
from kineme.features.resampling import bins, interpolated, resample, stretches
from kineme.inference.segments import Stretches
from kineme.inference.units import Units
from kineme.segmentation.encoders import Encoder, latents
from kineme.segmentation.result import Labels


@dataclass(frozen=True)
class Levels:
    """Each level works at a frame rate of its own."""

    encoder: Encoder
    units: Units
    unit_fps: float
    activities: Activities | GaussianWords
    activity_fps: float
    usual_novelty: float = math.nan  # what nearly every training unit stayed below
    reach_factor: float = 3.0  # `reach` in typical units or in memories, whichever are longer
    switch_slack: float = 0.5  # how far a switch of activity may move, in shortest units

    @property
    def shortest_unit(self) -> float:
        """In seconds. A gap that is no longer is bridged."""
        return self.units.chain.tables.min_length / self.unit_fps

    @property
    def typical_unit(self) -> float:
        """In seconds."""
        return float(np.median([len(x) for x in self.units.mean_curves()])) / self.unit_fps

    @property
    def reach(self) -> float:
        """In seconds, about how far the frames that bear on a label lie from it."""
        memory = self.activities.memory / self.activity_fps
        return self.reach_factor * max(self.typical_unit, memory)

    def stretches(self, components: np.ndarray, fps: float) -> list[tuple[slice, Labels]]:
        spans = stretches(components, self.shortest_unit * fps)
        return [(span, self._unbroken(components[span], fps)) for span in spans]

    def _unbroken(self, components: np.ndarray, fps: float) -> Labels:
        size, stride = len(components), fps / self.unit_fps
        data = latents(self.encoder, Stretches.of([resample(components, stride)]))
        segments = self.units.chain.segment(data)
        index = segments.per_frame(np.arange(len(segments)))[bins(size, stride, len(data.frames))]
        starts = np.flatnonzero(np.diff(index, prepend=-1))

        stride = fps / self.activity_fps
        path, *rest = self.activities.label(interpolated(resample(components, stride)))
        frames = bins(size, stride, len(path))
        confidence, strangeness = (x[frames] for x in rest)
        slack = self.shortest_unit * fps * self.switch_slack
        activities, starts = _nested(path[frames], starts, slack)
        lengths = np.diff(starts, append=size)
        novelty = (np.add.reduceat(strangeness, starts) / lengths).repeat(lengths)
        tempos = np.take(self.units.tempos, segments.tempo[index])
        return Labels(segments.label[index], activities, starts, confidence, tempos, novelty)


def _nested(
    activities: np.ndarray, starts: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """Put each unit inside one activity.

    A switch moves to a unit's start if one is within `slack` frames, and cuts the unit otherwise.
    """
    switches = np.flatnonzero(np.diff(activities)) + 1
    after = np.minimum(starts.searchsorted(switches), len(starts) - 1)
    away = np.minimum(np.abs(starts[after] - switches), np.abs(starts[after - 1] - switches))
    starts = np.union1d(starts, switches[away >= slack])
    lengths = np.diff(starts, append=len(activities))
    return activities[starts + lengths // 2].repeat(lengths), starts
