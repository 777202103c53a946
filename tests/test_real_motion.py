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
