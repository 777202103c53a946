"""The parts of a forecaster, to and from their sections of the model file.

Each `x_section` is undone by `x_from`, which may rely on all that `persistence.schema` demands.
"""

from kineme.dynamics.blend import Blend
from kineme.dynamics.echo import Echo
from kineme.dynamics.hmm import HMM
from kineme.dynamics.interface import Dynamics
from kineme.dynamics.kernel_features import KernelFeatures, Likeness
from kineme.dynamics.linear import Persistence, Ridge
from kineme.dynamics.memory import Memory
from kineme.features.saving import kinematics_from, kinematics_section
from kineme.forecasting.coding import Coding
from kineme.forecasting.guide import Guide
from kineme.forecasting.intervals import Calibration, Liveliness
from kineme.forecasting.predictor import Predictor
from kineme.networks.operators import Affine, Operators
from kineme.persistence.container import Document
from kineme.segmentation.saving import segmenter_from, segmenter_section


def forecaster_section(predictor: Predictor, calibration: Calibration) -> Document:
    return {
        "inputs": _inputs_section(predictor.coding),
        "intervals": _intervals_section(calibration),
        "dynamics": _dynamics_section(predictor.dynamics),
    }


def forecaster_from(section: Document) -> tuple[Predictor, Calibration]:
    predictor = Predictor(_inputs_from(section["inputs"]), _dynamics_from(section["dynamics"]))
    return predictor, _intervals_from(section["intervals"])


def _inputs_section(coding: Coding) -> Document:
    return {
        "fps": coding.fps,
        "rate_tolerance": coding.rate_tolerance,
        "kinematics": kinematics_section(coding.kinematics),
        "mean": coding.mean,
        "moving": coding.moving,
        "scale": coding.scale,
        "guide": _guide_section(coding.guide) if coding.guide else None,
    }


def _inputs_from(section: Document) -> Coding:
    return Coding(
        fps=section["fps"],
        rate_tolerance=section["rate_tolerance"],
        kinematics=kinematics_from(section["kinematics"]),
        mean=section["mean"],
        moving=section["moving"],
        scale=section["scale"],
        guide=_guide_from(section["guide"]) if section["guide"] else None,
    )


def _guide_section(guide: Guide) -> Document:
    return {**segmenter_section(guide.intake, guide.levels, guide.fps), "weight": guide.weight}


def _guide_from(section: Document) -> Guide:
    intake, levels, fps = segmenter_from(section)
    return Guide(intake, levels, fps, section["weight"])


def _intervals_section(calibration: Calibration) -> Document:
    return {
        "levels": calibration.levels,
        "quantiles": calibration.quantiles,
        "liveliness": _liveliness_section(calibration.liveliness),
    }


def _intervals_from(section: Document) -> Calibration:
    return Calibration(
        levels=section["levels"],
        quantiles=section["quantiles"],
        liveliness=_liveliness_from(section["liveliness"]),
    )


def _liveliness_section(liveliness: Liveliness) -> Document:
    return {
        "usual_change": liveliness.usual,
        "span": liveliness.span,
        "shared": liveliness.shared,
        "floor": liveliness.floor,
    }


def _liveliness_from(section: Document) -> Liveliness:
    return Liveliness(
        usual=section["usual_change"],
        span=section["span"],
        shared=section["shared"],
        floor=section["floor"],
    )


def _dynamics_section(dynamics: Dynamics) -> Document:
    match dynamics:
        case Blend():
            return {"kind": "blend", **_blend_section(dynamics)}
        case Operators():
            return {"kind": "operators", **_operators_section(dynamics)}
        case Ridge():
            return {"kind": "ridge", **_ridge_section(dynamics)}
        case HMM():
            return {"kind": "hmm", **_hmm_section(dynamics)}
        case Persistence():
            return {"kind": "persistence", "share": dynamics.share}
    raise TypeError(f"the model file has no section for {type(dynamics).__name__}")


def _dynamics_from(section: Document) -> Dynamics:
    match section["kind"]:
        case "blend":
            return _blend_from(section)
        case "operators":
            return _operators_from(section)
        case "ridge":
            return _ridge_from(section)
        case "hmm":
            return _hmm_from(section)
        case "persistence":
            return Persistence(Memory(1), section["share"])
    raise ValueError(f"there are no dynamics of the kind {section['kind']!r}")


def _blend_section(blend: Blend) -> Document:
    return {
        "echo": _echo_section(blend.echo),
        "to_leading": blend.to_inputs,
        "from_outputs": blend.from_outputs,
        "recent": _landmarks_section(blend.features.recent),
        "long_past": _landmarks_section(blend.features.long_past),
        "linear_mixes": blend.features.linear,
        "weights": blend.weights,
        "skips": blend.skips,
        "penalties": blend.penalties,
    }


def _blend_from(section: Document) -> Blend:
    echo = _echo_from(section["echo"])
    features = KernelFeatures(
        recent=_landmarks_from(section["recent"]),
        long_past=_landmarks_from(section["long_past"]),
        linear=section["linear_mixes"],
    )
    return Blend(
        memory=echo.memory,
        echo=echo,
        to_inputs=section["to_leading"],
        from_outputs=section["from_outputs"],
        features=features,
        weights=section["weights"],
        skips=section["skips"],
        penalties=section["penalties"],
    )


def _echo_section(echo: Echo) -> Document:
    return {
        "lags": echo.lags,
        "spans": echo.spans,
        "age_mean": echo.age_mean,
        "longest_period": echo.longest_period,
        "window": echo.window,
        "threshold": echo.threshold,
        "softness": echo.softness,
    }


def _echo_from(section: Document) -> Echo:
    return Echo(
        lags=section["lags"],
        spans=section["spans"],
        age_mean=section["age_mean"],
        longest_period=section["longest_period"],
        window=section["window"],
        threshold=section["threshold"],
        softness=section["softness"],
    )


def _landmarks_section(likeness: Likeness) -> Document:
    return {
        "views": likeness.views,
        "landmarks": likeness.landmarks,
        "squared_norms": likeness.sizes,
    }


def _landmarks_from(section: Document) -> Likeness:
    return Likeness(
        views=section["views"], landmarks=section["landmarks"], sizes=section["squared_norms"]
    )


def _operators_section(operators: Operators) -> Document:
    return {
        "start": _affine_section(operators.a),
        "update": _affine_section(operators.b),
        "output": _affine_section(operators.c),
        "jumps": [_affine_section(jump) for jump in operators.d],
        "time_scale": operators.time_scale,
    }


def _operators_from(section: Document) -> Operators:
    return Operators(
        a=_affine_from(section["start"]),
        b=_affine_from(section["update"]),
        c=_affine_from(section["output"]),
        d=tuple(map(_affine_from, section["jumps"])),
        time_scale=section["time_scale"],
    )


def _affine_section(affine: Affine) -> Document:
    return {"weights": affine.weight, "bias": affine.bias}


def _affine_from(section: Document) -> Affine:
    return Affine(weight=section["weights"], bias=section["bias"])


def _ridge_section(ridge: Ridge) -> Document:
    return {
        "order": ridge.memory.depth,
        "axes": ridge.axes,
        "weights": ridge.weights,
        "intercepts": ridge.intercepts,
        "penalties": ridge.penalties,
    }


def _ridge_from(section: Document) -> Ridge:
    return Ridge(
        memory=Memory(section["order"]),
        axes=section["axes"],
        weights=section["weights"],
        intercepts=section["intercepts"],
        penalties=section["penalties"],
    )


def _hmm_section(hmm: HMM) -> Document:
    return {
        "initial": hmm.first,
        "transitions": hmm.transition,
        "means": hmm.means,
        "variances": hmm.variances,
    }


def _hmm_from(section: Document) -> HMM:
    return HMM(
        first=section["initial"],
        transition=section["transitions"],
        means=section["means"],
        variances=section["variances"],
    )
