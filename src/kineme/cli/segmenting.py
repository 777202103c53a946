"""`kineme segment` and `kineme demo`."""

from pathlib import Path
from typing import Any

import numpy as np

from kineme import metrics, synthetic
from kineme.cli import exports
from kineme.cli.output import Output, file_digest, fingerprint
from kineme.io.models import load
from kineme.io.writing import write
from kineme.recording import Recording
from kineme.segmentation.hvgh import HVGH
from kineme.segmentation.result import Segmentation

FILES = ("segments.csv", "model.kineme")


def segment(
    recordings: list[Recording],
    out: Path,
    saved: Path | None,
    settings: dict[str, Any],
    export: list[str],
    overwrite: bool,
) -> None:
    model = load(saved, HVGH) if saved else HVGH(**settings)
    kinds = exports.chosen(export, exports.OF_SEGMENTS, recordings[0])
    run = fingerprint(recordings, file_digest(saved) if saved else settings)
    with Output(out, FILES, run, overwrite).writing() as scratch:
        model.set_params(n_jobs=-1, verbose=True)
        found = model.segment(recordings) if saved else model.fit(recordings).segmentations_
        _write(model, found, scratch)
        exports.write_segments(kinds, model, found, scratch)
    print(f"Found {sum(len(each.starts) for each in found)} units in {len(found)} recording(s).")
    print(f"The model has {model.n_units_} unit classes and {model.n_activities_} activities.")


def demo(out: Path | None, overwrite: bool) -> None:
    recordings, units, activities = synthetic.skeleton()
    frames, channels = sum(map(len, recordings)), len(recordings[0].channels)
    print(f"Generated {len(recordings)} skeleton recordings: {frames} frames, {channels} channels.")
    model = HVGH(random_state=0, n_jobs=-1, verbose=True).fit(recordings)
    for level, labels in (("units", units), ("activities", activities)):
        truth = np.concatenate(labels)
        found = np.concatenate([getattr(each, level) for each in model.segmentations_])
        print(
            f"{level}: found {len(np.unique(found))} classes of {len(np.unique(truth))}, "
            f"Hamming error {metrics.hamming_error(truth, found):.3f}"
        )
    if out:
        with Output(out, FILES, fingerprint(recordings, "demo"), overwrite).writing() as scratch:
            _write(model, model.segmentations_, scratch)


def _write(model: HVGH, found: list[Segmentation], folder: Path) -> None:
    write(found, folder / FILES[0])
    model.set_params(n_jobs=None, verbose=False).save(folder / FILES[1])
