"""Fitting both levels of HVGH to principal components, on the data's own time scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from kineme.activities.model import Activities, fit_activities
from kineme.activities.recurrence import are_phases
from kineme.errors import KinemeError
from kineme.features.resampling import closed_up, resample, stretches
from kineme.inference import units, warping
from kineme.inference.chain import Map
from kineme.inference.hdp import HDP
from kineme.inference.search import Fit
from kineme.inference.segments import Stretches
from kineme.inference.timescale import TimeScales, time_scales
from kineme.progress import Progress
from kineme.segmentation.checks import require_classes
from kineme.segmentation.encoders import Encoder, latents, linear_encoder, untrained_vae
from kineme.segmentation.levels import complete_latents
from kineme.segmentation.mutual import MutualLearning
from kineme.segmentation.settings import Settings

FRAMES_PER_UNIT = 16
FRAMES_PER_LAG = 4
MEMORIES_PER_BOUT = 4.5
LEAST_MEMORY = 10
"""In frames. Fewer say too little about a distribution to tell it from another."""
ACTIVITY_MEMORIES = 1000
"""The activities are fitted on an excerpt of this duration."""
CHAIN_MEMORIES = 3000
LENGTHENING = 1.5
REVISION_ROUNDS = 3


class Wishes(NamedTuple):
    """What a user asked of one level."""

    fixed: int | None
    cap: int | None
    seconds: float | None


class Take(NamedTuple):
    """Principal components on an even clock."""

    components: np.ndarray
    fps: float


class Draft(NamedTuple):
    """Unit classes, with the latents that they were found in."""

    encoder: Encoder
    fit: Fit
    data: Stretches
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Training:
    takes: list[Take]
    of_units: Wishes
    of_activities: Wishes
    settings: Settings
    rng: np.random.Generator
    pool: Map

    @cached_property
    def fps(self) -> float:
        return min(take.fps for take in self.takes)

    @cached_property
    def scales(self) -> TimeScales:
        """In frames at `fps`, from the leading components."""
        common = [resample(x[:, :8], rate / self.fps) for x, rate in self.takes]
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
            full=settings.covariance == "full",
            hdp=HDP(n_classes=self.of_units.fixed),
            max_classes=1 if self.scales.white and not self.of_units.fixed else self.of_units.cap,
        )
        if settings.length_limits is None:
            return sampler
        shortest, longest = settings.length_limits
        return replace(sampler, min_length=shortest, max_length=longest, learn_lengths=False)

    def _unbroken(self, takes: Sequence[Take]) -> list[Take]:
        bridge = self.sampler.min_length / self.unit_fps
        return [Take(x[span], fps) for x, fps in takes for span in stretches(x, bridge * fps)]

    def _working(self, takes: Sequence[Take]) -> Stretches:
        return Stretches.of([resample(x, fps / self.unit_fps) for x, fps in self._unbroken(takes)])

    @cached_property
    def working(self) -> Stretches:
        return self._working(self.takes)

    def draft(self, kind: str, size: int, progress: Progress) -> Draft:
        """Units over `size` latents of an encoder of this kind, from an excerpt."""
        room = len(self.working.frames) // self.sampler.min_length
        if room < 2:
            raise KinemeError(f"the recordings are too short for units of {self.unit_seconds:g} s")
        require_classes("n_units", self.of_units.fixed, room)
        excerpt = self.sampler.excerpt(self.working)
        loop = MutualLearning(excerpt, self.sampler, self.settings, self.rng, self.pool)
        encoder, fit, history = loop.run(self._first_encoder(kind, size), progress)
        return Draft(encoder, fit, latents(encoder, excerpt), history)

    def _first_encoder(self, kind: str, size: int) -> Encoder:
        frames = self.working.frames
        if kind == "vae":
            return untrained_vae(frames.shape[1], size, self.settings, self.rng)
        return linear_encoder(kind, frames[~np.isnan(frames[:, 0])], size, self.rng)

    def revised(self, draft: Draft, surprises: Sequence[Take]) -> Draft:
        """With a search for new classes in some more data."""
        more = latents(draft.encoder, self._working(surprises))
        data = Stretches.of([x for each in (draft.data, more) for x in each.split(each.frames)])
        search = self.sampler.search(data, self.rng, self.pool)
        fit = search.improve(
            units.extended(draft.fit, draft.data, data, self.pool), REVISION_ROUNDS
        )
        return draft._replace(fit=search.settled(fit), data=data)

    def finished(self, draft: Draft) -> Fit:
        """At every tempo, and with its classes in order."""
        fit, warps = draft.fit, self.settings.warps
        fit = warping.finished(fit, warps) if warps else fit
        return units.summarise(fit, draft.data, self.pool)[0]

    def activities(
        self,
        encoder: Encoder,
        surprises: Sequence[Take],
        examples: Sequence[Sequence[Take]],
        several: bool,
    ) -> tuple[Activities, float]:
        """The second level, and its frame rate. The first classes are those of the `examples`."""
        count, cap, seconds = self.of_activities
        memory = max(self.scales.memory, LEAST_MEMORY) / self.fps
        if seconds:
            memory = max(seconds / MEMORIES_PER_BOUT, 2 / self.fps)
        rate = max(FRAMES_PER_LAG * self.fps / self.scales.lag, LEAST_MEMORY / memory)
        rate = min(rate, self.fps)

        def encoded(takes: Sequence[Take]) -> list[np.ndarray]:
            return [complete_latents(encoder, x, fps / rate) for x, fps in self._unbroken(takes)]

        whole = Stretches.of(encoded(self.takes))
        require_classes("n_activities", count, len(whole.frames) // 4)
        excerpt = whole.excerpt(int(ACTIVITY_MEMORIES * memory * rate), 30)
        arrays = excerpt.split(excerpt.frames.astype(float))
        arrays += encoded(surprises) if excerpt is not whole else []
        # A long recording gives each chain enough to go on, so it takes fewer of them.
        affordable = max(int(CHAIN_MEMORIES * memory * rate / len(excerpt.frames)), 3)
        constants = self.settings.activities
        constants = replace(constants, chains=min(constants.chains, affordable))
        known = [encoded(takes) for takes in examples]
        fit = partial(
            fit_activities,
            arrays,
            rng=self.rng,
            constants=constants,
            fewest=count or 1,
            most=count or (1 if self.scales.white else cap or np.inf),
            examples=known,
            several=several,
        )
        found = fit(memory * rate)
        while not (count or seconds or known) and are_phases(found, arrays):
            memory *= LENGTHENING
            found = fit(memory * rate)
        return found, rate
