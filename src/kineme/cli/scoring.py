"""`kineme score`."""

from pathlib import Path

import pandas as pd

from kineme import metrics
from kineme.errors import KinemeError, require_positive
from kineme.io.segments import per_frame, read_stretches
from kineme.recording import listing


def score(results: Path, labels: Path, tolerance: float) -> None:
    require_positive("--tolerance", tolerance)
    path = results / "segments.csv" if results.is_dir() else results
    segments = read_stretches(path, ["end_s", "unit", "activity"])
    if (
        not all(map(pd.api.types.is_numeric_dtype, segments.dtypes.iloc[3:]))
        or not (segments["end_s"] > 0).all()
    ):
        raise KinemeError(f"{path}: end_s, unit and activity must be numbers, with end_s above 0")
    true = read_stretches(labels, ["label"]).dropna()
    names, codes = segments["recording"].unique(), true["label"].astype("category").cat.codes
    groups, truths = (
        dict(iter(segments.groupby("recording"))),
        dict(iter(true.groupby("recording"))),
    )
    sizes = {name: groups[name]["end_frame"].max() for name in names}
    truth = {x: per_frame(truths[x], codes, sizes[x]) for x in names if x in truths}
    truth = {name: frames for name, frames in truth.items() if (frames != -1).any()}
    if not truth:
        raise KinemeError(f"{labels}: labels no frame of {listing(list(names))}")
    fps = [sizes[name] / groups[name]["end_s"].max() for name in truth]

    columns = {}
    for level in ("activity", "unit"):
        found = [per_frame(groups[name], segments[level].fillna(-1), sizes[name]) for name in truth]
        cuts = [groups[name]["start_frame"].sort_values().to_numpy()[1:] for name in truth]
        columns[level] = metrics.scores(
            [*truth.values()], found, fps, tolerance, cuts if level == "unit" else None
        )
    for name, row in metrics.random_baselines([*truth.values()], fps, tolerance).items():
        columns[f"random {name}"] = row
    labelled = sum(int((frames != -1).sum()) for frames in truth.values())
    print(f"Scored {labelled} labelled frames in {len(truth)} of {len(names)} recording(s).")
    print(pd.DataFrame(columns).to_string(float_format="%.3f"))
