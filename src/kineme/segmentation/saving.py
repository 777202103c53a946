"""The parts of HVGH and GPHSMM, to and from their sections of the model file.

Each `x_section` is undone by `x_from`, which may rely on all that `persistence.schema` demands.
"""

import math

import numpy as np

from kineme.activities.constants import Constants
from kineme.activities.cost import Cost
from kineme.activities.description import Codebook, Motion
from kineme.activities.model import Activities
from kineme.features.saving import (
    kinematics_from,
    kinematics_section,
    projection_from,
    projection_section,
)
from kineme.inference.chain import Chain
from kineme.inference.units import Units
from kineme.networks.vae import VAE, Network
from kineme.persistence.container import Document
from kineme.segmentation.curation import Curation
from kineme.segmentation.encoders import Encoder, LinearEncoder
from kineme.segmentation.intake import Intake
from kineme.segmentation.levels import Levels
from kineme.segmentation.settings import Settings


def segmenter_section(intake: Intake, levels: Levels, fps: float) -> Document:
    """All that labels a recording. `fps` is the rate of the training data."""
    return {
        "fps": fps,
        "kinematics": kinematics_section(intake.kinematics),
        "projection": projection_section(intake.projection),
        "encoder": _encoder_section(levels.encoder),
        "units": units_section(levels.units),
        "unit_fps": levels.unit_fps,
        "activities": _activities_section(levels.activities),
        "activity_fps": levels.activity_fps,
        "usual_novelty": None if math.isnan(levels.usual_novelty) else levels.usual_novelty,
        "reach_factor": levels.reach_factor,
        "switch_slack": levels.switch_slack,
    }


def segmenter_from(section: Document) -> tuple[Intake, Levels, float]:
    intake = Intake(kinematics_from(section["kinematics"]), projection_from(section["projection"]))
    levels = Levels(
        encoder=_encoder_from(section["encoder"]),
        units=units_from(section["units"]),
        unit_fps=section["unit_fps"],
        activities=_activities_from(section["activities"]),
        activity_fps=section["activity_fps"],
        usual_novelty=section["usual_novelty"] or math.nan,
        reach_factor=section["reach_factor"],
        switch_slack=section["switch_slack"],
    )
    return intake, levels, section["fps"]


def units_section(units: Units) -> Document:
    chain = units.chain
    full_covariance = {
        "covariances": units.covariance,
        "tempered_covariances": chain.covariance,
        "log_density_offsets": chain.bonus,
    }
    return {
        "tempos": units.tempos,
        "curves": chain.curves,
        "curve_variances": units.uncertainty,
        "centre": units.centre,
        "kernel": units.kernel,
        "noise": units.noise,
        "tempered_noise": chain.noise,
        "full_covariance": None if chain.covariance is None else full_covariance,
        "lengths": chain.lengths,
        "initial": chain.first,
        "transitions": chain.transition,
        "least_transition": chain.least_transition,
    }


def units_from(section: Document) -> Units:
    full_covariance = section["full_covariance"] or {}
    chain = Chain(
        curves=section["curves"],
        noise=section["tempered_noise"],
        lengths=section["lengths"],
        first=section["initial"],
        transition=section["transitions"],
        covariance=full_covariance.get("tempered_covariances"),
        bonus=full_covariance.get("log_density_offsets"),
        least_transition=section["least_transition"],
    )
    return Units(
        chain=chain,
        centre=section["centre"],
        noise=section["noise"],
        uncertainty=section["curve_variances"],
        kernel=section["kernel"],
        tempos=section["tempos"],
        covariance=full_covariance.get("covariances"),
    )


def curation_section(curations: dict[str, Curation]) -> Document:
    section: Document = {"unit": None, "activity": None}
    for level, curation in curations.items():
        section[level] = {"shown_as": curation.shown, "names": curation.names}
    return section


def curations_from(section: Document) -> dict[str, Curation]:
    return {
        level: Curation(level, shown=curation["shown_as"], names=curation["names"])
        for level, curation in section.items()
        if curation
    }


def settings_from(section: Document) -> Settings:
    """A setting that the file does not have takes its default."""
    constants = Constants(**section.get("activities", {}))
    return Settings(**{**section, "activities": constants})


def _encoder_section(encoder: Encoder) -> Document:
    if isinstance(encoder, LinearEncoder):
        return {"kind": "linear", "matrix": encoder.matrix, "offset": encoder.offset}
    return {
        "kind": "vae",
        "encoder": _network_section(encoder.encoder),
        "decoder": _network_section(encoder.decoder),
    }


def _encoder_from(section: Document) -> Encoder:
    if section["kind"] == "linear":
        return LinearEncoder(matrix=section["matrix"], offset=section["offset"])
    return VAE(encoder=_network_from(section["encoder"]), decoder=_network_from(section["decoder"]))


def _network_section(network: Network) -> Document:
    layers = zip(network.weights, network.biases, strict=True)
    return {
        "linear": network.linear,
        "layers": [{"weights": weights, "bias": bias} for weights, bias in layers],
    }


def _network_from(section: Document) -> Network:
    return Network(
        linear=section["linear"],
        weights=tuple(layer["weights"] for layer in section["layers"]),
        biases=tuple(layer["bias"] for layer in section["layers"]),
    )


def _activities_section(activities: Activities) -> Document:
    side = activities.cost.size + 1
    moments, word_counts = np.split(activities.statistics, [side * side], axis=1)
    return {
        "kind": "gaussian_words",
        "motion_scale": activities.motion.scale,
        "speed_weight": activities.motion.speed_weight,
        "words": activities.codebook.words,
        "snippet_reach": activities.codebook.reach,
        "word_softness": activities.codebook.softness,
        "word_weight": activities.cost.word_weight,
        "ridge": activities.cost.ridge,
        "moments": moments.reshape(-1, side, side),
        "word_counts": word_counts,
        "memory_frames": activities.memory,
        "switch_price": activities.switch_price,
        "shortest_bout": activities.shortest,
        "trust": activities.trust,
    }


def _activities_from(section: Document) -> Activities:
    moments = section["moments"]
    count, side, _ = moments.shape
    return Activities(
        motion=Motion(section["motion_scale"], section["speed_weight"]),
        codebook=Codebook(section["words"], section["snippet_reach"], section["word_softness"]),
        cost=Cost(side - 1, section["ridge"], section["word_weight"]),
        statistics=np.hstack([moments.reshape(count, -1), section["word_counts"]]),
        memory=section["memory_frames"],
        switch_price=section["switch_price"],
        shortest=section["shortest_bout"],
        trust=section["trust"],
    )
