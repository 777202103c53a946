"""Labels from other tools, and results handed back to them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import samples

import kineme
from kineme import KinemeError, Recording


def blank(*names):
    return [Recording(np.zeros(10), 2, name=name) for name in names]


def spelled(labels):
    return ["".join(x[0] if x == x else "-" for x in each) for each in labels]


@pytest.mark.parametrize("name", ["out.eaf", "out.boris", "out.txt"])
def test_annotations_come_back_as_they_were_written(model, demo, tmp_path, name):
    names = dict(enumerate(["=1+1", "<b>&", "squat, deep", "'@x"]))
    found = replace(model.segmentations_[0], names={"activity": names})
    kineme.write(found, tmp_path / name)
    (labels,) = kineme.read_labels(tmp_path / name, demo.recordings[:1])
    assert list(labels) == [names[i] for i in found.activities]
    with pytest.raises(KinemeError, match="exists"):
        kineme.write(found, tmp_path / name)


def test_a_formula_stays_text_in_every_table(model, tmp_path):
    found = replace(model.segmentations_[0], name="=1+1", names={"activity": {0: "=2+2"}})
    for name, options in {"a.csv": {}, "b.csv": {"per_frame": True}, "c.txt": {}}.items():
        kineme.write(found, tmp_path / name, **options)
        text = (tmp_path / name).read_text()
        assert text.count("=") == text.count("'=") > 0
    kineme.write(Recording(np.ones(2), channels=["=1+1"]), tmp_path / "d.csv")
    assert (tmp_path / "d.csv").read_text().startswith("'=1+1")
    kineme.write([found, found], tmp_path / "e.parquet", per_frame=True)
    table = pd.read_parquet(tmp_path / "e.parquet")
    assert (table.recording == "=1+1").all()
    np.testing.assert_array_equal(table.unit, np.tile(found.units, 2))


def test_unlabelled_and_disputed_frames_have_no_label(saved):
    path = saved("0\t2\ta\n\\\t100\t200\n1,5\t3\tb\n4\t4\tpoint\n", "take.txt")
    assert spelled(kineme.read_labels(path, blank("take"))) == ["aaa-bb----"]
    assert spelled(kineme.read_labels(path, blank("take"), fill=True)) == ["aaa-bbuuuu"]


def test_boris_times_are_seconds_whatever_the_rates(saved):
    rows = [
        "Observation id,FPS,Subject,Behavior,Behavior type,Start (s),Stop (s),Image index start",
        "day_1,25.000;30.000,ann,groom,STATE,0.5,1.5,NA",
        "day_1,25.000;30.000,bo,rear,STATE,2.0,3.0,NA",
        "day_1,25.000;30.000,bo,squeak,POINT,2.2,NA,NA",
        "day_2,NA,No focal subject,sleep,STATE,0,1,NA",
    ]
    labels = kineme.read_labels(
        saved("\n".join(rows)), blank("day_1_ann", "day_1_bo", "day_2", "day_3")
    )
    assert spelled(labels) == ["-gg-------", "----rr----", "ss--------", "-" * 10]


def test_label_files_find_their_recordings_by_name(saved):
    paths = [saved("0\t1\ta\n", "take1.txt"), saved("1\t2\tb\n", "take10_labels.txt")]
    assert spelled(kineme.read_labels(paths, blank("take1", "take10"))) == [
        "aa--------",
        "--bb------",
    ]
    with pytest.raises(KinemeError, match="labels no frame"):
        kineme.read_labels(paths, blank("take2", "take3"))


def test_the_command_exports_everything_and_scores_its_own_labels(run, saved, demo):
    frames = demo.recordings[0].frames[:, :12] / 2
    saved(samples.bvh(frames), "=walk.bvh")
    assert not run(
        "segment =walk.bvh --out out --export frames,parquet,elan --export boris,audacity,bvh"
    ).stderr
    assert (
        len(pd.read_csv("out/frames.csv"))
        == len(pd.read_parquet("out/frames.parquet"))
        == len(frames)
    )
    assert kineme.read("out/unit_0.bvh").channels == kineme.read("=walk.bvh").channels
    for name in ("=walk.eaf", "segments.boris", "=walk.activity.txt"):
        assert re.search(r"hamming_error +0\.000", run(f"score out --labels out/{name}").stdout)
    assert not run("forecast =walk.bvh --horizon 2 --out ahead --export bvh").stderr
    expected = pd.read_csv("ahead/forecast.csv").forecast.to_numpy().reshape(2, 12)
    np.testing.assert_allclose(kineme.read("ahead/=walk.forecast.bvh").frames, expected, atol=1e-5)


def test_a_folder_gives_its_recordings_and_not_its_videos_or_labels(saved, tmp_path):
    (
        saved(samples.deeplabcut(), "day/take.csv"),
        saved(b"", "day/take.h5"),
        saved(b"", "day/take.mp4"),
    )
    saved("recording,start_frame,end_frame,label\ntake,0,3,a\n", "day/labels.csv")
    (recording,) = kineme.read_all(tmp_path)
    assert sum("passed over" in note for note in recording.notes) == 3
