"""The sections of HVGH and of the HDP-GP-HSMM."""

import numpy as np

from kineme.persistence.container import Document
from kineme.persistence.rules import (
    MEASURED,
    MEASURED_NOT_NEGATIVE,
    MEASURED_POSITIVE,
    NOT_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Array,
    Integer,
    Kinds,
    List,
    Number,
    Rule,
    Section,
    Sizes,
    Text,
)
from kineme.persistence.schema.features import CHANNELS, KINEMATICS, PROJECTION

MOST_POSITIONS = 32_000
"""The forward filter holds a position in 16 bits."""
RESAMPLING = 1e-5, 100
"""The range of a level's frames per frame of a recording."""


def _layers_connect(network: Document) -> bool:
    inputs, outputs = network["linear"].shape
    shapes = [layer["weights"].shape for layer in network["layers"]]
    return [inputs, *(shape[1] for shape in shapes)] == [*(shape[0] for shape in shapes), outputs]


def _network(shape: str) -> Rule:
    layer = Section({"weights": Array("in out"), "bias": Array("out")}, local=("in", "out"))
    network = Section({"linear": Array(shape), "layers": List(layer, fewest=1)})
    return network.must("have layers whose sizes connect", _layers_connect)


ENCODER = Kinds(
    {
        "linear": Section({"matrix": Array("components latents"), "offset": Array("latents")}),
        "vae": Section(
            {
                "encoder": _network("components means_and_variances"),
                "decoder": _network("latents components"),
            },
            derived={"means_and_variances": lambda _, sizes: 2 * sizes["latents"]},
        ),
    }
)


def _are_positive_definite(matrices: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    return np.allclose(matrices, matrices.swapaxes(1, 2), atol=1e-6 * np.abs(matrices).max())


def _are_length_probabilities(lengths: np.ndarray) -> bool:
    tempo_probabilities = lengths.sum(axis=2, dtype=float) / lengths.shape[1]
    totals = tempo_probabilities.sum(axis=1)
    return bool(tempo_probabilities.all() and np.abs(totals - 1).max() < 1e-9)


COVARIANCES = Array("units latents latents").must(
    "be symmetric and positive definite", _are_positive_definite
)

UNITS = Section(
    {
        "tempos": List(Number(POSITIVE), "tempos"),
        "curves": Array("units tempos positions latents", MEASURED).must(
            f"have at most {MOST_POSITIONS} positions", lambda x: x.shape[2] <= MOST_POSITIONS
        ),
        "curve_variances": Array("units tempos positions latents", MEASURED_NOT_NEGATIVE),
        "centre": Array("latents", MEASURED),
        "kernel": List(Number(MEASURED_NOT_NEGATIVE), "4"),
        "noise": Array("latents", MEASURED_POSITIVE),
        "tempered_noise": Array("latents", MEASURED_POSITIVE),
        "full_covariance": Section(
            {
                "covariances": COVARIANCES,
                "tempered_covariances": COVARIANCES,
                "log_density_offsets": Array("units"),
            }
        ).or_null(),
        "lengths": Array("units tempos positions", NOT_NEGATIVE).must(
            "sum to the number of tempos for each unit, with some weight at each tempo",
            _are_length_probabilities,
        ),
        "initial": Array("units", PROBABILITY).must("allow some unit", np.any),
        "transitions": Array("units units", PROBABILITY).must(
            "allow a successor to every unit", lambda x: x.any(axis=1).all()
        ),
        "least_transition": Number((1e-20, 1)),
    }
)


def _moments_have_covariances(activities: Document) -> bool:
    moments = activities["moments"]
    durations = moments[:, :1, :1]
    if (durations < POSITIVE[0]).any():
        return False
    ridge = activities["ridge"] * np.eye(moments.shape[1])
    ridge[0, 0] = 0
    return _are_positive_definite(moments / durations + ridge)


GAUSSIAN_WORDS = Section(
    {
        "motion_scale": Array("pose_and_velocity", NOT_NEGATIVE),
        "speed_weight": Number(),
        "speed_floor": Number(POSITIVE),
        "words": Array("words snippet"),
        "snippet_reach": Integer(),
        "word_softness": Number(POSITIVE),
        "word_weight": Number(),
        "word_floor": Number(POSITIVE),
        "ridge": Number(POSITIVE),
        "moments": Array("activities one_and_motion one_and_motion"),
        "word_counts": Array("activities words", NOT_NEGATIVE),
        "memory_frames": Number((1e-3, 1e6)),
        "switch_price": Number(NOT_NEGATIVE),
        "shortest_bout": Integer(1, 10**6),
        "trust": Array("activities", PROBABILITY),
    },
    # A frame's motion is its pose, its velocity and its speed, and a snippet is three frames.
    derived={
        "pose_and_velocity": lambda _, sizes: 2 * sizes["latents"],
        "one_and_motion": lambda _, sizes: 2 * sizes["latents"] + 2,
        "snippet": lambda _, sizes: 3 * (2 * sizes["latents"] + 1),
    },
).must("have the moments of a Gaussian for each activity", _moments_have_covariances)

FILTER_WIDTH = Number((1e-3, 1e3))
"""In frames."""


def _count_measurements(_: Document, sizes: Sizes) -> int:
    """A posture, an energy in each band, and a triangle of earlier and later synergies."""
    pairs = 2 * sizes["synergies"]
    return sizes["components"] + sizes["bands"] * sizes["energies"] + pairs * (pairs + 1) // 2


SHARED_COVARIANCE = Section(
    {
        "memory_frames": FILTER_WIDTH,
        "step_frames": Integer(1, 1000),
        "band_widths": List(FILTER_WIDTH, "bands", fewest=1),
        "window_width": FILTER_WIDTH,
        "delay_frames": Integer(1, 1000),
        "energy_floor": Number(POSITIVE),
        "logarithm_shifts": List(Number(POSITIVE), fewest=1),
        "readout": Array("components energies"),
        "synergies": Array("components synergies"),
        "rest_energy": Number(NOT_NEGATIVE),
        "centre": Array("measurements"),
        "axes": Array("measurements description"),
        "whitening": Array("description description"),
        "class_centres": Array("activities description"),
        "switch_price": Number(NOT_NEGATIVE),
    },
    derived={"measurements": _count_measurements},
)

ACTIVITIES = Kinds({"shared_covariance": SHARED_COVARIANCE, "gaussian_words": GAUSSIAN_WORDS})
"""Every kind must set the dimension "activities"."""


SHARE = Number((0, 1))

MOVEMENT_UNITS = Section(
    {
        "fps": Number(POSITIVE),
        "periods": Section(
            {
                "shortest": Number((2, 1e6)),
                "n_octaves": Integer(1, 16),
                "still_energy": Number(POSITIVE),
                "change_price": Number(NOT_NEGATIVE),
                "least_likeness": SHARE,
                "octave_price": SHARE,
                "fewest_cycles": Number((2, 1e6)),
            }
        ),
        "cycles": Section(
            {"points": Integer(8, 1000), "closest": Number((0.2, 1)), "slack": SHARE}
        ),
        "strokes": Section(
            {
                "smoothing": Number((0.1, 1e3)),
                "usual_speed": Number(POSITIVE),
                "dip": Number((1, 1e3)),
                "floor": Number(POSITIVE),
                "rest": SHARE,
                "shortest_rest": Number(NOT_NEGATIVE),
            }
        ),
        "n_leading": Integer(1),
        "period_leap": Number((1e-3, 10)),
        "scrap": Number(NOT_NEGATIVE),
        "regular": SHARE,
        "longest_lapse": Number(NOT_NEGATIVE),
        "readout": Array("components energies"),
        "energy_floor": Number(POSITIVE),
        "centre": Array("measurements"),
        "axes": Array("with_neighbours description"),
        "whitening": Array("description description"),
        "class_centres": Array("units description"),
        "usual_seconds": Array("units", POSITIVE),
    },
    # A unit has a posture, a displacement, energies, a speed and an activity.
    derived={
        "measurements": lambda _, sizes: (
            2 * sizes["components"] + sizes["energies"] + 1 + sizes["activities"]
        ),
        "with_neighbours": lambda _, sizes: 3 * sizes["measurements"],
    },
    local=("energies", "measurements", "description"),
)


def can_resample(fps: float, segmenter: Document) -> bool:
    """Whether frames at this rate can be brought to the rates of both levels."""
    least, most = RESAMPLING
    rates = [segmenter["unit_fps"], segmenter["activity_fps"]]
    rates += [segmenter["movement_units"]["fps"]] if segmenter["movement_units"] else []
    return all(least <= rate / fps <= most for rate in rates)


def segmenter(more: dict[str, Rule], local: tuple[str, ...] = ()) -> Rule:
    """All that labels a recording, followed by `more` keys. `local` is as for a `Section`."""
    keys = {
        "fps": Number(POSITIVE),
        "kinematics": KINEMATICS,
        "projection": PROJECTION,
        "channel_remarks": List(Section({"channel": Text(), "remark": Text()})),
        "tracker_jump": Number(POSITIVE).or_null(),
        "encoder": ENCODER,
        "units": UNITS,
        "unit_fps": Number(POSITIVE),
        "activities": ACTIVITIES,
        "activity_fps": Number(POSITIVE),
        "usual_novelty": Number(MEASURED_POSITIVE).or_null(),
        "reach_factor": Number((1, 100)),
        "switch_slack_seconds": Number(NOT_NEGATIVE),
        "sliver": Number((0, 0.5)),
        "seed_agreement": Number((-1, 1)).or_null(),
        "movement_units": MOVEMENT_UNITS.or_null(),
        "templates": Array("units points latents", MEASURED, missing=True)
        .must("have at least two points", lambda x: x.shape[1] > 1)
        .or_null(),
    }
    return Section(keys | more, local=local).must(
        "have unit_fps and activity_fps near its fps", lambda x: can_resample(x["fps"], x)
    )


def _curation(classes: str) -> Rule:
    shown_as = List(Integer(-1, below=classes), classes)
    return Section({"shown_as": shown_as, "names": List(Text(), classes)}).or_null()


ROUND = Section(
    {
        "round": Integer(),
        "bound": Number(MEASURED),
        "squared_error": Number(MEASURED),
        "divergence": Number(MEASURED),
        "units": Integer(),
    }
)

HVGH = segmenter(
    {
        "history": List(ROUND),
        "curation": Section({"unit": _curation("units"), "activity": _curation("activities")}),
    }
)

GPHSMM = Section(
    {"channels": CHANNELS, "units": UNITS},
    derived={"latents": lambda _, sizes: sizes["channels"]},
)
