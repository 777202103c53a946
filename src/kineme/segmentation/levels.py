"""The two fitted levels of HVGH, applied to one stretch of principal components."""

from dataclasses import dataclass

import numpy as np

from kineme.activities.model import Activities
from kineme.features.resampling import bins, interpolated, resample
from kineme.inference.segments import Stretches
from kineme.inference.units import Units
from kineme.segmentation.encoders import Encoder
from kineme.segmentation.mutual import latents
from kineme.segmentation.result import Labels


@dataclass(frozen=True)
class Levels:
    """Each level works at a frame rate of its own."""

    encoder: Encoder
    units: Units
    unit_fps: float
    activities: Activities
    activity_fps: float

    @property
    def shortest_unit(self) -> float:
        """In seconds. A gap that is no longer is bridged."""
        return self.units.chain.tables.min_length / self.unit_fps

    def segment(self, components: np.ndarray, fps: float) -> Labels:
        size = len(components)
        data = latents(self.encoder, Stretches.of([resample(components, fps / self.unit_fps)]))
        segments = self.units.chain.segment(data)
        index = segments.per_frame(np.arange(len(segments)))[
            bins(size, fps / self.unit_fps, len(data.frames))
        ]
        starts = np.flatnonzero(np.diff(index, prepend=-1))

        stride = fps / self.activity_fps
        path, confidence = self.activities.label(complete_latents(self.encoder, components, stride))
        frames = bins(size, stride, len(path))
        activities, starts = _nested(path[frames], starts, self.shortest_unit * fps / 2)
        return Labels(segments.label[index], activities, starts, confidence[frames])


def complete_latents(encoder: Encoder, components: np.ndarray, stride: float) -> np.ndarray:
    return encoder.encode(interpolated(resample(components, stride)))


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
