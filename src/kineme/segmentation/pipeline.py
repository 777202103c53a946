"""A whole fit of HVGH: scales and classes from a sample, then statistics from all the data."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kineme.checkpoints import Passes
from kineme.corpus import Corpus
from kineme.errors import KinemeWarning
from kineme.features import clock
from kineme.inference import units
from kineme.progress import Progress
from kineme.recording import listing
from kineme.sampling import Window
from kineme.segmentation.activity_fitting import fit_activities
from kineme.segmentation.checks import require_frames
from kineme.segmentation.intake import Intake
from kineme.segmentation.levels import Levels
from kineme.segmentation.sample import Sampler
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


@dataclass(frozen=True)
class Request:
    """What a user asked of a fit.

    Attributes
    ----------
    subjects : a number for each recording, equal for those of one subject
    examples : the labelled windows of each activity that is known
    """

    settings: Settings
    units: Wishes
    activities: Wishes
    encoder: str
    latent_dim: int | None
    subjects: np.ndarray
    examples: dict[str, list[Window]]


class Learned(NamedTuple):
    intake: Intake
    levels: Levels
    fps: float
    history: list[dict[str, float]]


def learn(passes: Passes, request: Request, rng: np.random.Generator) -> Learned:
    """Fit the features, the units and the activities, in that order."""
    corpus, settings = passes.corpus, request.settings
    with Progress("Fitting", settings.max_rounds + 1, corpus.verbose) as progress:
        sampler = Sampler.survey(corpus)
        intake = Intake.fit(corpus, sampler, settings)
        takes = _sample(corpus, sampler, intake)
        training = Training(takes, sampler.copies, request.units, settings, rng, corpus.pool)
        _warn_of_slow_recordings(corpus, training)
        progress.advance()
        draft = training.draft(request.encoder, _latent_size(intake, request.latent_dim), progress)
    fitted = _units_from_all_frames(passes, intake, training, draft)
    activities, activity_fps = fit_activities(
        passes, intake, training, request.activities, request.subjects, request.examples
    )
    levels = Levels(draft.encoder, fitted, training.unit_fps, activities, activity_fps)
    return Learned(intake, levels, training.fps, draft.history)


def _sample(corpus: Corpus, sampler: Sampler, intake: Intake) -> list[Take]:
    fps = clock.rate(corpus.recordings[sampler.cells[0].recording])
    chosen = sampler.windows(int(np.clip(SAMPLE_SECONDS * fps, *SAMPLE_FRAMES)), 32)
    takes = _takes(corpus, intake, chosen)
    require_frames([corpus.recordings[x.recording] for x in chosen], [x for x, _ in takes])
    return takes


def _takes(corpus: Corpus, intake: Intake, chosen: list[Window]) -> list[Take]:
    rates = (clock.rate(corpus.recordings[window.recording]) for window in chosen)
    return list(map(Take, corpus.map(intake, chosen), rates))


def _warn_of_slow_recordings(corpus: Corpus, training: Training) -> None:
    if slow := [r.origin for r in corpus.recordings if not training.shows_movement(r)]:
        warnings.warn(
            f"{listing(slow)}: too few frames a second to show the movement of the others, "
            "so labelled but not learned from",
            KinemeWarning,
            stacklevel=4,
        )


def _latent_size(intake: Intake, asked: int | None) -> int:
    variance = intake.projection.variance
    enough = (min(int(variance.cumsum().searchsorted(x)) + 1, most) for x, most in LATENTS.items())
    return min(asked or max(enough), len(variance))


def _units_from_all_frames(
    passes: Passes, intake: Intake, training: Training, draft: Draft
) -> units.Units:
    """What the excerpt's classes explain worst may be a rare class that it missed."""
    centre = np.zeros(draft.data.frames.shape[1])
    sampled = sum(len(take.components) for take in training.lively_takes)
    if len(draft.data.frames) == len(training.working.frames) and sampled >= passes.corpus.n_frames:
        return units.fitted(training.finished(draft), draft.data, centre)
    sweep, swept = _sweep(passes, intake, training, draft)
    if len(swept.windows) >= FEWEST_REPEATS:
        revised = training.revised(draft, _takes(passes.corpus, intake, swept.windows))
        if revised.fit.segments.n_classes > draft.fit.segments.n_classes:
            sweep, swept = _sweep(passes, intake, training, revised)
    assert swept.tally
    return units.Units.of(sweep.model, swept.tally, centre)


def _sweep(passes: Passes, intake: Intake, training: Training, draft: Draft) -> tuple[Sweep, Swept]:
    model, segments = training.finished(draft)
    chain = model.chain(draft.data, segments)
    tolerated = SURPRISE * float(np.quantile(misfits(chain, draft.data, segments), 0.99))
    sweep = Sweep(intake, draft.encoder, training.unit_fps, model, chain, tolerated)
    tiles = training.tiles(passes.corpus, training.unit_fps)
    return sweep, passes.total(sweep, tiles, "Sweeping")
