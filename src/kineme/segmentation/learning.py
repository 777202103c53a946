"""A whole fit of HVGH: classes from a sample, then their statistics from all the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from kineme.checkpoints import Passes
from kineme.errors import KinemeError
from kineme.features import clock
from kineme.inference import units
from kineme.progress import Progress
from kineme.sampling import Window
from kineme.segmentation.checks import require_frames
from kineme.segmentation.intake import Intake
from kineme.segmentation.labelling import PIECE_FRAMES
from kineme.segmentation.levels import Levels
from kineme.segmentation.settings import Settings
from kineme.segmentation.sweeping import Sweep, Swept, misfits
from kineme.segmentation.training import Draft, Take, Training, Wishes

LATENTS = {0.97: 12, 0.8: 20}
"""A share of the variance, and the most latents that are spent on reaching it."""
SAMPLE_SECONDS = 2000
SAMPLE_FRAMES = 2**18, 2**20
"""The least and the most."""
FEWEST_REPEATS = 2
SURPRISE = 2.0
"""How many times worse than 99% of the excerpt's segments one must fit, to be looked at again."""


class Learned(NamedTuple):
    intake: Intake
    levels: Levels
    fps: float
    history: list[dict[str, float]]


@dataclass
class Learning:
    passes: Passes
    settings: Settings
    of_units: Wishes
    of_activities: Wishes
    rng: np.random.Generator

    def run(
        self, kind: str, latent_dim: int | None, examples: Mapping[str, list[Window]]
    ) -> Learned:
        """`examples` has the labelled windows of each activity that is known."""
        corpus = self.passes.corpus
        with Progress("Fitting", self.settings.max_rounds + 1, corpus.verbose) as progress:
            intake = Intake.fit(corpus, self.settings)
            size = np.clip(SAMPLE_SECONDS * clock.rate(corpus.recordings[0]), *SAMPLE_FRAMES)
            takes = self._takes(intake, chosen := corpus.sample(int(size), 32))
            require_frames([corpus.recordings[x.recording] for x in chosen], [x for x, _ in takes])
            wishes = self.of_units, self.of_activities
            training = Training(takes, *wishes, self.settings, self.rng, corpus.pool)
            progress.advance()
            draft = training.draft(kind, _latent_size(intake, latent_dim), progress)
        if len(draft.data.frames) == len(training.working.frames) and corpus.n_frames <= size:
            fit, surprises = training.finished(draft), list[Take]()
            fitted = units.fitted(fit, draft.data, np.zeros(draft.data.frames.shape[1]))
        else:
            fitted, surprises = self._from_everything(intake, training, draft)
        known = [self._takes(intake, windows) for windows in examples.values()]
        for name, each in zip(examples, known, strict=True):
            if all(np.isnan(take.components).all() for take in each):
                raise KinemeError(f"the frames labelled {name!r} hold no data")
        second = training.activities(draft.encoder, surprises, known, len(corpus.recordings) > 1)
        levels = Levels(draft.encoder, fitted, training.unit_fps, *second)
        return Learned(intake, levels, training.fps, draft.history)

    def _takes(self, intake: Intake, chosen: Sequence[Window]) -> list[Take]:
        corpus = self.passes.corpus
        rates = (clock.rate(corpus.recordings[window.recording]) for window in chosen)
        return list(map(Take, corpus.map(intake, chosen), rates))

    def _from_everything(
        self, intake: Intake, training: Training, draft: Draft
    ) -> tuple[units.Units, list[Take]]:
        """What the excerpt's classes explain worst may be a rare class that it missed."""
        sweep, swept = self._sweep(intake, training, draft)
        surprises = (
            self._takes(intake, swept.windows) if len(swept.windows) >= FEWEST_REPEATS else []
        )
        revised = training.revised(draft, surprises) if surprises else draft
        if revised.fit.segments.n_classes > draft.fit.segments.n_classes:
            sweep, swept = self._sweep(intake, training, revised)
        assert swept.tally
        return units.Units.of(sweep.model, swept.tally, np.zeros(len(sweep.chain.noise))), surprises

    def _sweep(self, intake: Intake, training: Training, draft: Draft) -> tuple[Sweep, Swept]:
        model, segments = training.finished(draft)
        chain = model.chain(draft.data, segments)
        tolerated = SURPRISE * float(np.quantile(misfits(chain, draft.data, segments), 0.99))
        sweep = Sweep(intake, draft.encoder, training.unit_fps, model, chain, tolerated)
        length = max(PIECE_FRAMES, int(200 * training.unit_seconds * training.fps))
        return sweep, self.passes.total(sweep, self.passes.corpus.tiles(repeat(length)), "Sweeping")


def _latent_size(intake: Intake, asked: int | None) -> int:
    variance = intake.projection.variance
    enough = (min(int(variance.cumsum().searchsorted(x)) + 1, most) for x, most in LATENTS.items())
    return min(asked or max(enough), len(variance))
