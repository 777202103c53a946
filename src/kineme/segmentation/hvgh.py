"""HVGH: units and activities from high-dimensional recordings."""

from typing import Any, Self

import numpy as np

from kineme.errors import KinemeError, require_count, require_positive
from kineme.estimator import Estimator
from kineme.features import clock
from kineme.features.kinematics import Kinematics
from kineme.features.projection import Projection
from kineme.features.resampling import bins, resample, stretches
from kineme.inputs import as_recordings, in_kind
from kineme.progress import Progress
from kineme.recording import Recording
from kineme.segmentation.checks import require_frames
from kineme.segmentation.result import Segmentation
from kineme.segmentation.settings import PAPER, Settings
from kineme.segmentation.training import Training, Wishes

EXPLAINED = 0.97
MOST_LATENTS = 12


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
        recordings, settings = self._recordings(data), self.settings or Settings()
        require_frames(recordings)
        rates = [clock.rate(r) for r in recordings]
        progress = Progress("Fitting", settings.max_rounds + 3, self.verbose)
        with self._threads() as pool, progress:
            kinematics = Kinematics.fit(recordings)
            features = list(pool(kinematics.encode, recordings))
            projection = Projection.fit(features, kinematics.mixes_units, settings.components)
            projection = projection.standardised() if settings.standardise else projection
            components = list(map(clock.on_ticks, pool(projection.encode, features), recordings))
            del features
            progress.advance()
            units = Wishes(self.n_units, self.max_units, self.unit_seconds)
            activities = Wishes(self.n_activities, self.max_activities, self.activity_seconds)
            training = Training(components, rates, units, activities, settings, self._rng(), pool)
            size = self._latent_size(projection.variance)
            self.levels_, self.history_ = training.run(self.encoder, size, progress)
            self.kinematics_, self.projection_, self.fps_ = kinematics, projection, training.fps
            pairs = zip(recordings, components, strict=True)
            self.segmentations_ = list(pool(lambda pair: self._segment(*pair), pairs))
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

    def _latent_size(self, variance: np.ndarray) -> int:
        enough = int(variance.cumsum().searchsorted(EXPLAINED)) + 1
        return min(self.latent_dim or min(enough, MOST_LATENTS), len(variance))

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
        """The motion of a (T, L) trajectory in the training channels, from the origin."""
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
        labels = segments.per_frame(segments.label)[bins(n_frames, 1 / stride, len(latent))]
        return self.inverse_transform(resample(latent, stride)[:n_frames]), labels

    @property
    def n_units_(self) -> int:
        return len(self.levels_.units)

    @property
    def n_activities_(self) -> int:
        return len(self.levels_.activities)
