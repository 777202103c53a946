import numpy as np
import pandas as pd
import pytest

import kineme
from kineme.metrics import hamming_error, purity


def test_subject_13_has_few_and_pure_units(data):
    model = kineme.HVGH(random_state=0).fit(kineme.read_all(data / "cmu" / "13_*.amc"))
    labels = pd.read_csv(data / "cmu" / "labels.csv").query("recording.str.startswith('13_')")
    truth = labels.label.repeat(labels.end_frame - labels.start_frame).to_numpy(str)
    assert model.n_units_ <= 30
    assert purity(truth, np.concatenate(model.labels_)) >= 0.9
    assert hamming_error(truth, np.concatenate([x.activities for x in model.segmentations_])) < 0.25


def test_units_follow_the_gait_cycle(data):
    recording = kineme.read(data / "cmu" / "137_29.amc")
    found = kineme.HVGH(random_state=0).fit(recording).segment(recording)
    hip = recording.frames[:, recording.channels.index("lfemur_0")]
    spectrum = np.abs(np.fft.rfft(hip - hip.mean(), 2**16))
    lengths = found.ends - found.starts
    steps = np.median(lengths.repeat(lengths)) / (2**16 / spectrum.argmax() / 2)
    assert steps == pytest.approx(1, rel=0.15) or steps == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("name", ["137_08", "137_16", "137_29"])
def test_one_walk_is_one_activity(data, name):
    model = kineme.HVGH(random_state=0).fit(kineme.read(data / "cmu" / f"{name}.amc"))
    assert model.n_activities_ == 1


def test_shoulder_exercises_are_the_same_classes_for_five_people(data):
    people = [np.load(x) for x in sorted((data / "segmentation" / "watch-6ch").glob("*.npz"))]
    model = kineme.HVGH(50, random_state=0).fit([x["frames"] for x in people])
    found = np.concatenate([x.activities for x in model.segmentations_])
    assert hamming_error(np.concatenate([x["labels"] for x in people]), found) < 0.22
