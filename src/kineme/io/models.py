"""Opening a saved model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from kineme import archive
from kineme.activities.constants import Constants
from kineme.activities.cost import Cost
from kineme.activities.description import Codebook, Motion
from kineme.activities.model import Activities
from kineme.body import Body, Bone, Cloud, Joint
from kineme.dynamics.blend import Blend
from kineme.dynamics.hmm import HMM
from kineme.dynamics.kernel_features import KernelFeatures, Likeness
from kineme.dynamics.linear import Persistence, Ridge
from kineme.dynamics.memory import Memory
from kineme.errors import KinemeError
from kineme.features.kinematics import Kinematics
from kineme.features.projection import Projection
from kineme.features.shapes import Shape
from kineme.forecasting.baselines import GaussianHMM, LastFrame, Linear, Mean
from kineme.forecasting.coding import Coding
from kineme.forecasting.guide import Guide
from kineme.forecasting.intervals import Calibration
from kineme.forecasting.predictor import Predictor
from kineme.forecasting.sprdm import SPRDM
from kineme.inference.chain import Chain
from kineme.inference.units import Units
from kineme.networks.operators import Affine, Operators
from kineme.networks.vae import VAE, Network
from kineme.segmentation.curation import Curation
from kineme.segmentation.encoders import LinearEncoder
from kineme.segmentation.gphsmm import GPHSMM
from kineme.segmentation.hvgh import HVGH
from kineme.segmentation.intake import Intake
from kineme.segmentation.levels import Levels
from kineme.segmentation.settings import Settings

ESTIMATORS = {
    kind.__name__: kind for kind in (GPHSMM, HVGH, SPRDM, GaussianHMM, LastFrame, Linear, Mean)
}
PARTS = (
    *(Activities, Codebook, Constants, Cost, Motion),
    *(Body, Bone, Cloud, Joint, Kinematics, Projection, Shape),
    *(Chain, Curation, Levels, LinearEncoder, Network, Settings, Units, VAE),
    *(Calibration, Coding, Guide, Intake, Predictor),
    *(Affine, Blend, HMM, KernelFeatures, Likeness, Memory, Operators, Persistence, Ridge),
)
"""The names and fields of these classes are the file format: a change needs a new version.

A field that a version lacks takes its default, which must mean what that version did.
"""


def _restored(content: dict[str, Any], version: int) -> Any:
    if version == 1 and content["estimator"] == "HVGH":
        _hvgh_from_version_1(content["learned"], content["parameters"]["settings"] or Settings())
    return ESTIMATORS[content["estimator"]].restored(content)


def _hvgh_from_version_1(learned: dict[str, Any], settings: Settings) -> None:
    """It had no curation, and its tempos stood only in its settings."""
    levels = learned["levels_"]
    learned["levels_"] = replace(levels, units=replace(levels.units, tempos=settings.tempos))
    learned["curations_"] = {}


def load(path: str | os.PathLike[str], expected: type = object) -> Any:
    """The estimator that `save` wrote to `path`, which must be of the `expected` class."""
    model = archive.read(Path(path), PARTS, _restored)
    if not isinstance(model, expected):
        raise KinemeError(
            f"{path}: holds {type(model).__name__}, where {expected.__name__} is needed"
        )
    return model
