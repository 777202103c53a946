"""HVGH: units and activities from high-dimensional recordings."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from kineme.activities.model import Activities, fit_activities
from kineme.errors import KinemeError, require_count, require_positive
from kineme.estimator import Estimator
from kineme.features import clock
from kineme.features.kinematics import Kinematics
from kineme.features.projection import Projection
from kineme.features.resampling import resample, stretches
from kineme.inference import units
from kineme.inference.chain import Map
from kineme.inference.hdp import HDP
from kineme.inference.segments import Stretches
from kineme.inference.timescale import TimeScales, time_scales
from kineme.progress import Progress
from kineme.inputs import as_recordings, in_kind
from kineme.recording import Body, Recording
from kineme.segmentation.checks import require_classes, require_frames
from kineme.segmentation.encoders import Encoder, linear_encoder, untrained_vae
from kineme.segmentation.levels import Levels, complete_latents
from kineme.segmentation.mutual import MutualLearning, latents
from kineme.segmentation.result import Segmentation
from kineme.segmentation.settings import PAPER, Settings

FRAMES_PER_UNIT = 16
FRAMES_PER_LAG = 4
EXPLAINED = 0.97
MOST_LATENTS = 12
MEMORIES_PER_BOUT = 4.5
LEAST_MEMORY = 10
"""In frames. Fewer say too little about a distribution to tell it from another."""
ACTIVITY_MEMORIES = 1000
"""The activities are fitted on an excerpt of this duration."""


class HVGH(Estimator):
    """Finds repeating units of motion, and the activities that they make up.

    Methods take one recording or a list, and answer in kind. A recording is a `Recording`, or a
    (T, D) array or data frame with NaN for missing values.

    Parameters
    ----------
    fps : the frame rate of recordings that do not state theirs
    n_units, n_activities : a fixed number of classes; None infers it
    max_units, max_activities : a cap on the inferred number
    unit_seconds, activity_seconds : a typical duration; None reads it from the data
    latent_dim : None keeps 97% of the variance, in at most 12 dimensions
    encoder : "vae", or "pca" or "ica" for the variants of the paper's Table 5
    settings : a `Settings`, for everything else
    n_jobs : threads across recordings, -1 for one per core; the result does not depend on it
    random_state : the seed
    verbose : show progress

    Attributes
    ----------
    n_units_, n_activities_ : the numbers of classes found
    history_ : per round of mutual learning, the bound of eq. 32, its terms and the class count
    segmentations_ : one `Segmentation` per training recording (not saved)
    labels_ : `predict` of the training data (not saved)
    """

    _saved = ("levels_", "kinematics_", "projection_", "fps_", "history_")

    def __init__(
        self,
        fps: float | None = None,
        *,
        n_units: int | None = None,
        n_activities: int | None = None,
        max_units: int | None = None,
        max_activities: int | None = None,
        unit_seconds: float | None = None,
        activity_seconds: float | None = None,
        latent_dim: int | None = None,
        encoder: str = "vae",
        settings: Settings | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.fps = fps
        self.n_units = n_units
        self.n_activities = n_activities
        self.max_units = max_units
        self.max_activities = max_activities
        self.unit_seconds = unit_seconds
        self.activity_seconds = activity_seconds
        self.latent_dim = latent_dim
        self.encoder = encoder
        self.settings = settings
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def paper(cls, **parameters: Any) -> Self:
        """The settings of the paper's section 4: 4 fps, lambda = 14 frames, three latents."""
        return cls(**{"unit_seconds": 14 / 4, "latent_dim": 3, "settings": PAPER, **parameters})

    def fit(self, data: Any, y: None = None) -> Self:
        """Learn features, units and activities from one recording or several."""
        self._check_settings()
        recordings, rng, settings = self._recordings(data), self._rng(), self.settings or Settings()
        require_frames(recordings)
        first, fps = recordings[0], min(clock.rate(r) for r in recordings)
        with (
            self._threads() as pool,
            Progress("Fitting", settings.max_rounds + 3, self.verbose) as bar,
        ):
            kinematics = Kinematics(first.channels, first.body or Body())
            features = list(pool(lambda r: kinematics.encode(r, first.origin), recordings))
            projection = Projection.fit(features, len(kinematics.plain), settings.components)
            components = [
                clock.on_ticks(*x)
                for x in zip(pool(projection.encode, features), recordings, strict=True)
            ]
            del features
            bar.advance()
            common = [
                resample(x, clock.rate(r) / fps)
                for x, r in zip(components, recordings, strict=True)
            ]
            scales = time_scales(Stretches.of([x[~np.isnan(x[:, 0]), :8] for x in common]))
            sampler, unit_fps = self._sampler(scales.unit / fps, fps, settings)
            bridge = sampler.min_length / unit_fps
            pieces = [
                (x[span], clock.rate(r))
                for x, r in zip(components, recordings, strict=True)
                for span in stretches(x, bridge * clock.rate(r))
            ]
            working = Stretches.of([resample(x, rate / unit_fps) for x, rate in pieces])
            if len(working.frames) < 2 * sampler.min_length:
                raise max(recordings, key=len).fault(
                    f"is too short for units of {sampler.length / unit_fps:g} s"
                )
            require_classes("n_units", self.n_units, len(working.frames) // sampler.min_length)
            encoder, fitted = self._fit_units(
                working, projection, sampler, settings, rng, pool, bar
            )
            activities, activity_fps = self._fit_activities(
                pieces, encoder, scales, fps, settings, rng
            )
            bar.advance()
            self.kinematics_, self.projection_, self.fps_ = kinematics, projection, fps
            self.levels_ = Levels(encoder, fitted, unit_fps, activities, activity_fps)
            self.segmentations_ = list(
                pool(lambda pair: self._segment(*pair), zip(recordings, components, strict=True))
            )
        self.labels_ = in_kind(data, [found.units for found in self.segmentations_])
        return self

    def _check_settings(self) -> None:
        for name in ("n_units", "n_activities", "max_units", "max_activities", "latent_dim"):
            require_count(name, getattr(self, name))
        for name in ("fps", "unit_seconds", "activity_seconds"):
            require_positive(name, getattr(self, name))
        for level in ("units", "activities"):
            count, cap = getattr(self, f"n_{level}"), getattr(self, f"max_{level}")
            if count and cap and count > cap:
                raise KinemeError(f"n_{level} is {count}, above max_{level}, which is {cap}")
        if self.encoder not in ("vae", "pca", "ica"):
            raise KinemeError(f"encoder must be 'vae', 'pca' or 'ica', not {self.encoder!r}")

    def _sampler(
        self, estimate: float, fps: float, settings: Settings
    ) -> tuple[units.Sampler, float]:
        """The unit model, and the frame rate at which it works."""
        if self.unit_seconds and self.unit_seconds * fps < 2:
            raise KinemeError(
                f"unit_seconds is {self.unit_seconds:g}, under two frames at {fps:g} fps"
            )
        seconds = self.unit_seconds or max(estimate, 6 / fps)
        rate = settings.working_fps or min(FRAMES_PER_UNIT / seconds, fps)
        sampler = replace(
            units.Sampler.around(seconds * rate),
            tempos=settings.tempos,
            kernel=settings.kernel,
            noise=settings.noise,
            hdp=HDP(n_classes=self.n_units),
            max_classes=self.max_units,
        )
        if limits := settings.length_limits:
            sampler = replace(
                sampler, min_length=limits[0], max_length=limits[1], learn_lengths=False
            )
        return sampler, rate

    def _fit_units(
        self,
        working: Stretches,
        projection: Projection,
        sampler: units.Sampler,
        settings: Settings,
        rng: np.random.Generator,
        pool: Map,
        progress: Progress,
    ) -> tuple[Encoder, units.Units]:
        width = len(projection.variance)
        enough = int(projection.variance.cumsum().searchsorted(EXPLAINED)) + 1
        size = min(self.latent_dim or min(enough, MOST_LATENTS), width)
        excerpt = sampler.excerpt(working)
        start: Encoder
        if self.encoder == "vae":
            start = untrained_vae(width, size, settings, rng)
        else:
            start = linear_encoder(
                self.encoder, working.frames[~np.isnan(working.frames[:, 0])], size, rng
            )
        encoder, fit, self.history_ = MutualLearning(excerpt, sampler, settings, rng, pool).run(
            start, progress
        )
        data = latents(encoder, working)
        if excerpt is not working:
            fit = units.extended(fit, latents(encoder, excerpt), data, pool)
        return encoder, units.summarise(fit, data, np.zeros(size), pool)[0]

    def _fit_activities(
        self,
        pieces: list[tuple[np.ndarray, float]],
        encoder: Encoder,
        scales: TimeScales,
        fps: float,
        settings: Settings,
        rng: np.random.Generator,
    ) -> tuple[Activities, float]:
        memory = max(scales.memory, LEAST_MEMORY) / fps
        if self.activity_seconds:
            memory = max(self.activity_seconds / MEMORIES_PER_BOUT, 2 / fps)
        rate = min(max(FRAMES_PER_LAG * fps / scales.lag, LEAST_MEMORY / memory), fps)
        whole = Stretches.of([complete_latents(encoder, x, own / rate) for x, own in pieces])
        require_classes("n_activities", self.n_activities, len(whole.frames) // 4)
        excerpt = whole.excerpt(int(ACTIVITY_MEMORIES * memory * rate), 50)
        limits = self.n_activities or 1, self.n_activities or self.max_activities or np.inf
        arrays = excerpt.split(excerpt.frames.astype(float))
        return fit_activities(arrays, memory * rate, rng, settings.activities, *limits), rate

    def _recordings(self, data: Any) -> list[Recording]:
        return as_recordings(data, self.fps)

    def _components(self, recording: Recording) -> np.ndarray:
        return self.projection_.encode(self.kinematics_.encode(recording))

    def _segment(self, recording: Recording, components: np.ndarray) -> Segmentation:
        fps = clock.rate(recording)
        spans = stretches(components, self.levels_.shortest_unit * fps)
        parts = [(span, self.levels_.segment(components[span], fps)) for span in spans]
        return Segmentation.of(recording, clock.ticks(recording), parts)

    def segment(self, data: Any) -> Any:
        """A `Segmentation`, with one label per frame of the input."""
        self._require_fitted()
        with self._threads() as pool:
            found = pool(
                lambda r: self._segment(r, clock.on_ticks(self._components(r), r)),
                self._recordings(data),
            )
            return in_kind(data, list(found))

    def predict(self, data: Any) -> Any:
        """(T,) the unit class of each frame, -1 where there is no data."""
        return in_kind(data, [found.units for found in self.segment(self._recordings(data))])

    def fit_predict(self, data: Any, y: None = None) -> Any:
        return self.fit(data).labels_

    def transform(self, data: Any) -> Any:
        """(T, L) the latent of each frame of the input, NaN where it has no data."""
        self._require_fitted()
        encode = self.levels_.encoder.encode
        return in_kind(data, [encode(self._components(r)) for r in self._recordings(data)])

    def inverse_transform(self, latent: np.ndarray) -> Recording:
        """The motion of a (T, L) trajectory in the training channels, setting out from the origin."""
        self._require_fitted()
        features = self.projection_.decode(self.levels_.encoder.decode(latent))
        frames, kinematics = self.kinematics_.decode(features, self.fps_), self.kinematics_
        return Recording(frames, self.fps_, kinematics.channels, "decoded", kinematics.body)

    def unit_motion(self, unit: int) -> Recording:
        """The mean motion of a unit class, at the training frame rate."""
        self._require_fitted()
        if unit not in range(self.n_units_):
            raise KinemeError(f"there is no unit {unit!r}; the model has 0 to {self.n_units_ - 1}")
        curve = self.levels_.units.mean_curves()[unit]
        return self.inverse_transform(resample(curve, self.levels_.unit_fps / self.fps_))

    def sample(self, n_frames: int, random_state: Any = None) -> tuple[Recording, np.ndarray]:
        """A new recording from the generative process of section 2, and its (n_frames,) units."""
        self._require_fitted()
        require_count("n_frames", n_frames)
        stride, rng = self.levels_.unit_fps / self.fps_, np.random.default_rng(random_state)
        latent, segments = self.levels_.units.untempered.simulate(int(n_frames * stride) + 2, rng)
        labels = segments.per_frame(segments.label)[
            ((np.arange(n_frames) + 0.5) * stride).astype(int)
        ]
        return self.inverse_transform(resample(latent, stride)[:n_frames]), labels

    @property
    def n_units_(self) -> int:
        return len(self.levels_.units)

    @property
    def n_activities_(self) -> int:
        return len(self.levels_.activities)
