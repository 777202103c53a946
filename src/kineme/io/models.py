"""Opening a saved model."""

import os
from pathlib import Path
from typing import Any

from kineme import archive
from kineme.activities.constants import Constants
from kineme.activities.cost import Cost
from kineme.activities.description import Codebook, Motion
from kineme.activities.model import Activities
from kineme.features.kinematics import Kinematics
from kineme.features.projection import Projection
from kineme.inference.chain import Chain
from kineme.inference.units import Units
from kineme.networks.vae import VAE, Network
from kineme.recording import Body, Joint
from kineme.segmentation.encoders import LinearEncoder
from kineme.segmentation.gphsmm import GPHSMM
from kineme.segmentation.hvgh import HVGH
from kineme.segmentation.levels import Levels
from kineme.segmentation.settings import Settings

ESTIMATORS = {kind.__name__: kind for kind in (GPHSMM, HVGH)}
PARTS = (
    *(Activities, Codebook, Constants, Cost, Motion),
    *(Body, Joint, Kinematics, Projection),
    *(Chain, Levels, LinearEncoder, Network, Settings, Units, VAE),
)
"""The names and fields of these classes are the file format: changing one needs a migration."""


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`."""
    return archive.read(
        Path(path), PARTS, lambda content: ESTIMATORS[content["estimator"]].restored(content)
    )
