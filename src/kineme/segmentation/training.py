"""Fitting both levels of HVGH to principal components, on the data's own time scales."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kineme.activities.model import Activities, fit_activities
from kineme.errors import KinemeError
from kineme.features.resampling import closed_up, resample, stretches
from kineme.inference import units
from kineme.inference.chain import Map
from kineme.inference.hdp import HDP
from kineme.inference.segments import Stretches
from kineme.inference.timescale import TimeScales, time_scales
from kineme.progress import Progress
from kineme.segmentation.checks import require_classes
from kineme.segmentation.encoders import Encoder, linear_encoder, untrained_vae
from kineme.segmentation.levels import Levels, complete_latents
from kineme.segmentation.mutual import MutualLearning, latents
from kineme.segmentation.settings import Settings

FRAMES_PER_UNIT = 16
FRAMES_PER_LAG = 4
MEMORIES_PER_BOUT = 4.5
LEAST_MEMORY = 10
"""In frames. Fewer say too little about a distribution to tell it from another."""
ACTIVITY_MEMORIES = 1000
"""The activities are fitted on an excerpt of this duration."""
CHAIN_MEMORIES = 3000


class Wishes(NamedTuple):
    """What a user asked of one level."""

    fixed: int | None
    cap: int | None
    seconds: float | None


@dataclass(frozen=True)
class Training:
    components: list[np.ndarray]
    rates: list[float]
    of_units: Wishes
    of_activities: Wishes
    settings: Settings
    rng: np.random.Generator
    pool: Map

    @cached_property
    def fps(self) -> float:
        return min(self.rates)

    @cached_property
    def scales(self) -> TimeScales:
        """In frames at `fps`, from the leading components."""
        pairs = zip(self.components, self.rates, strict=True)
        common = [resample(x[:, :8], rate / self.fps) for x, rate in pairs]
        return time_scales(Stretches.of([closed_up(x) for x in common]))

    @cached_property
    def unit_seconds(self) -> float:
        asked = self.of_units.seconds
        if asked and asked * self.fps < 2:
            raise KinemeError(f"unit_seconds is {asked:g}, under two frames at {self.fps:g} fps")
        return asked or self.scales.unit / self.fps

    @cached_property
    def unit_fps(self) -> float:
        return self.settings.working_fps or min(FRAMES_PER_UNIT / self.unit_seconds, self.fps)

    @cached_property
    def sampler(self) -> units.Sampler:
        settings = self.settings
        sampler = replace(
            units.Sampler.around(self.unit_seconds * self.unit_fps),
            tempos=settings.tempos,
            kernel=settings.kernel,
            noise=settings.noise,
            hdp=HDP(n_classes=self.of_units.fixed),
            max_classes=1 if self.scales.white and not self.of_units.fixed else self.of_units.cap,
        )
        if settings.length_limits is None:
            return sampler
        shortest, longest = settings.length_limits
        return replace(sampler, min_length=shortest, max_length=longest, learn_lengths=False)

    @cached_property
    def pieces(self) -> list[tuple[np.ndarray, float]]:
        """Each unbroken stretch, with its frame rate."""
        bridge = self.sampler.min_length / self.unit_fps
        pairs = zip(self.components, self.rates, strict=True)
        return [(x[span], rate) for x, rate in pairs for span in stretches(x, bridge * rate)]

    def run(
        self, kind: str, size: int, progress: Progress
    ) -> tuple[Levels, list[dict[str, float]]]:
        """The levels over `size` latents of an encoder of this kind, and the loop's history."""
        working = Stretches.of([resample(x, rate / self.unit_fps) for x, rate in self.pieces])
        room = len(working.frames) // self.sampler.min_length
        if room < 2:
            raise KinemeError(f"the recordings are too short for units of {self.unit_seconds:g} s")
        require_classes("n_units", self.of_units.fixed, room)
        excerpt = self.sampler.excerpt(working)
        loop = MutualLearning(excerpt, self.sampler, self.settings, self.rng, self.pool)
        encoder, fit, history = loop.run(self._first_encoder(kind, size, working), progress)
        data = latents(encoder, working)
        if excerpt is not working:
            fit = units.extended(fit, latents(encoder, excerpt), data, self.pool)
        fitted, _ = units.summarise(fit, data, np.zeros(size), self.pool)
        progress.advance()
        return Levels(encoder, fitted, self.unit_fps, *self.activities(encoder)), history

    def _first_encoder(self, kind: str, size: int, working: Stretches) -> Encoder:
        if kind == "vae":
            return untrained_vae(working.frames.shape[1], size, self.settings, self.rng)
        return linear_encoder(kind, working.frames[~np.isnan(working.frames[:, 0])], size, self.rng)

    def activities(self, encoder: Encoder) -> tuple[Activities, float]:
        """The second level, and the frame rate at which it works."""
        count, cap, seconds = self.of_activities
        memory = max(self.scales.memory, LEAST_MEMORY) / self.fps
        if seconds:
            memory = max(seconds / MEMORIES_PER_BOUT, 2 / self.fps)
        rate = max(FRAMES_PER_LAG * self.fps / self.scales.lag, LEAST_MEMORY / memory)
        rate = min(rate, self.fps)
        whole = Stretches.of([complete_latents(encoder, x, own / rate) for x, own in self.pieces])
        require_classes("n_activities", count, len(whole.frames) // 4)
        excerpt = whole.excerpt(int(ACTIVITY_MEMORIES * memory * rate), 30)
        arrays = excerpt.split(excerpt.frames.astype(float))
        limits = count or 1, count or (1 if self.scales.white else cap or np.inf)
        # A long recording gives each chain enough to go on, so it takes fewer of them.
        affordable = max(int(CHAIN_MEMORIES * memory * rate / len(excerpt.frames)), 3)
        constants = self.settings.activities
        constants = replace(constants, chains=min(constants.chains, affordable))
        return fit_activities(arrays, memory * rate, self.rng, constants, *limits), rate
