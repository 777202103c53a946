"""The sections of SPR-DM and its baselines."""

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
    Section,
    Sizes,
)
from kineme.persistence.schema.features import KINEMATICS
from kineme.persistence.schema.segmenters import segmenter

LONGEST_HORIZON = 1000


def _count_inputs(inputs: Document, sizes: Sizes) -> int:
    """A guide adds its belief in each unit and each activity, and the phase."""
    beliefs = sizes["units"] + sizes["activities"] + 1 if inputs["guide"] else 0
    return sizes["features"] + beliefs


INPUTS = Section(
    {
        "fps": Number(POSITIVE).or_null(),
        "rate_tolerance": Number((0, 1)),
        "kinematics": KINEMATICS,
        "mean": Array("features", MEASURED),
        "moving": Array("features", dtype=bool),
        "scale": Number(MEASURED_POSITIVE),
        "guide": segmenter({"weight": Number(NOT_NEGATIVE)}, local=("features",)).or_null(),
    },
    derived={"inputs": _count_inputs},
)

INTERVALS = Section(
    {
        "levels": Array("levels", PROBABILITY).must("rise", lambda x: (np.diff(x) > 0).all()),
        "quantiles": Array("levels horizons channels", MEASURED_NOT_NEGATIVE, missing=True).must(
            f"have at most {LONGEST_HORIZON} horizons", lambda x: x.shape[1] <= LONGEST_HORIZON
        ),
        "liveliness": Section(
            {
                "usual_change": Array("channels", MEASURED_NOT_NEGATIVE),
                "span": Number((1, 1e6)),
                "shared": Number(NOT_NEGATIVE),
                "floor": Number(NOT_NEGATIVE),
            }
        ),
    }
)

ECHO = Section(
    {
        "lags": List(Integer(), "lags", fewest=1),
        "spans": List(Integer(1, 10**6), "spans", fewest=1),
        "age_mean": Integer(below="spans"),
        "longest_period": Integer(1, 500),
        "window": Integer(1, 100),
        "threshold": Number((0, 2)),
        "softness": Number((0.01, 100)),
    },
    derived={"slots": lambda _, sizes: sizes["lags"] + sizes["spans"]},
).must(
    "have lags below longest_period + window",
    lambda echo: max(echo["lags"]) < echo["longest_period"] + echo["window"],
)

LANDMARKS = Section(
    {
        "views": Array("views slot_values view_size"),
        "landmarks": Array("views view_size landmarks"),
        "squared_norms": Array("views 1 landmarks", NOT_NEGATIVE),
    },
    local=("views", "view_size", "landmarks"),
)


def _count_regressors(blend: Document, sizes: Sizes) -> int:
    """Likeness to each landmark, the linear terms, and a constant."""
    landmarks = sum(blend[key]["landmarks"].shape[2] for key in ("recent", "long_past"))
    return landmarks + sizes["mixes"] * sizes["leading"] + 1


BLEND = Section(
    {
        "echo": ECHO,
        "to_leading": Array("inputs leading"),
        "from_outputs": Array("outputs inputs"),
        "recent": LANDMARKS,
        "long_past": LANDMARKS,
        "linear_mixes": Array("mixes slots"),
        "weights": Array("horizons regressors outputs"),
        "skips": Array("horizons slots_and_echoes"),
        "penalties": Array("horizons 3", NOT_NEGATIVE),
    },
    derived={
        "slot_values": lambda _, sizes: sizes["slots"] * sizes["leading"] + 1,
        "slots_and_echoes": lambda _, sizes: sizes["slots"] + 3,
        "regressors": _count_regressors,
    },
)


def _affine(inputs: str, outputs: str) -> Section:
    return Section({"weights": Array(f"{inputs} {outputs}"), "bias": Array(outputs)})


def _count_update_inputs(operators: Document, sizes: Sizes) -> int:
    """The state, two frames and perhaps the time."""
    return sizes["state"] + 2 * sizes["inputs"] + bool(operators["time_scale"])


OPERATORS = Section(
    {
        "start": _affine("inputs", "state"),
        "update": _affine("update_inputs", "state"),
        "output": _affine("state", "inputs"),
        "jumps": List(_affine("state", "state"), "jumps"),
        "time_scale": Integer(),
    },
    derived={
        "update_inputs": _count_update_inputs,
        "jumps": lambda _, sizes: (sizes["horizons"] - 1).bit_length(),
    },
)

RIDGE = Section(
    {
        "order": Integer(1),
        "axes": Array("past_values axes"),
        "weights": Array("horizons axes inputs"),
        "intercepts": Array("horizons inputs"),
        "penalties": Array("horizons", NOT_NEGATIVE),
    },
    derived={"past_values": lambda ridge, sizes: ridge["order"] * sizes["inputs"]},
)

# The filter divides by the probability of a frame, so no state may be impossible.
HMM = Section(
    {
        "initial": Array("states", (POSITIVE[0], PROBABILITY[1])),
        "transitions": Array("states states", (POSITIVE[0], PROBABILITY[1])),
        "means": Array("states inputs"),
        "variances": Array("states", POSITIVE),
    }
)

DYNAMICS = Kinds(
    {
        "blend": BLEND,
        "operators": OPERATORS,
        "ridge": RIDGE,
        "hmm": HMM,
        "persistence": Section({"share": Number(PROBABILITY)}),
    }
)

FORECASTER = Section({"inputs": INPUTS, "intervals": INTERVALS, "dynamics": DYNAMICS})
