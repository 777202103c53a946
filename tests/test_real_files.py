"""Files as other tools wrote them, against independent readers."""

import ezc3d
import h5py
import numpy as np
import pandas as pd
import pybvh
import pytest

import kineme
from kineme.features.kinematics import Kinematics
from kineme.features.poses import joint_positions

pytestmark = pytest.mark.filterwarnings("ignore::kineme.KinemeWarning")


@pytest.fixture
def formats(data):
    return data / "formats"


@pytest.mark.parametrize(
    ("name", "fps", "up"),
    [
        ("cmu_12_01_walk", 120, "y"),
        ("pybvh_test1", 30, "z"),
        ("pybvh_test2", 120, "y"),
        ("pymo_walk", 120, "y"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_bvh_poses_match_pybvh_and_survive_writing(formats, tmp_path, name, fps, up):
    recording = kineme.read(formats / f"bvh/{name}.bvh")
    assert (recording.fps, Kinematics.fit([recording]).body.up) == (fps, up)
    points = joint_positions(recording.body.bones, recording.channels, recording.frames)
    kineme.write(recording, tmp_path / "again.bvh")
    for path in (recording.source, tmp_path / "again.bvh"):
        np.testing.assert_allclose(points, pybvh.read_bvh_file(path).node_positions(), atol=1e-3)


def test_c3d_matches_ezc3d_and_its_vicon_export(formats):
    recording = kineme.read(formats / "c3d/markers_analogs.c3d")
    expected = ezc3d.c3d(recording.source)["data"]["points"][:3].T.reshape(580, 153)
    np.testing.assert_array_equal(recording.frames, expected)
    exported = kineme.read(formats / "markers/vicon_markers.csv")
    np.testing.assert_allclose(exported.frames, expected, rtol=1e-5, atol=1e-3)
    assert (exported.fps, exported.channels, exported.body) == (
        100,
        recording.channels,
        recording.body,
    )


@pytest.mark.parametrize(
    ("name", "separator", "header", "columns", "rows", "fps"),
    [
        ("opensim/inverse_dynamics.sto", "\t", 7, range(1, 24), 76, 62.5),
        ("opensim/inverse_kin.mot", ",", 11, range(1, 26), 88, 100),
        ("opensim/markers.trc", ",", 6, range(2, 155), 93, 100),
        ("opensim/subject01_walk1.trc", "\t", 6, range(2, 125), 151, 60),
        ("markers/optitrack_take.csv", ",", 7, [*range(2, 9), *range(31, 40)], 250, 120),
    ],
)
def test_text_matches_numpy(formats, name, separator, header, columns, rows, fps):
    recording = kineme.read(formats / name)
    options = {"delimiter": separator, "skip_header": header, "usecols": columns, "max_rows": rows}
    np.testing.assert_allclose(recording.frames, np.genfromtxt(formats / name, **options))
    assert (recording.fps, recording.times) == (fps, None)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("deeplabcut/deepof_single.csv", 3),
        ("deeplabcut/deepof_single.h5", 3),
        ("deeplabcut/deepof_multianimal.csv", 4),
        ("deeplabcut/deepof_multianimal.h5", 4),
        ("deeplabcut/two_mice.csv", 4),
        ("video/mouse_deeplabcut.csv", 3),
    ],
)
def test_deeplabcut_matches_pandas(formats, name, levels):
    path, header = formats / name, list(range(levels))
    table = (
        pd.read_hdf(path) if name.endswith("h5") else pd.read_csv(path, header=header, index_col=0)
    )
    values = table.to_numpy().reshape(len(table), -1, 3)
    expected = np.where(values[..., 2:] < 0.6, np.nan, values[..., :2]).reshape(len(table), -1)
    np.testing.assert_allclose(kineme.read(path).frames, expected)
    assert len(kineme.read_all(path)) == levels - 2


def test_sleap_matches_h5py(formats):
    with h5py.File(path := formats / "sleap/flies_predictions.analysis.h5") as file:
        for recording, track in zip(kineme.read_all(path), file["tracks"], strict=True):
            np.testing.assert_array_equal(recording.frames, track.T.reshape(3000, 26))


@pytest.mark.parametrize(
    ("name", "second", "label"),
    [
        ("audacity_canary.txt", 1, "call"),
        ("boris_tabular.tsv", 40, "s"),
        ("boris_aggregated.tsv", 230, "s"),
    ],
)
def test_annotations(formats, name, second, label):
    recording = kineme.Recording(np.zeros(6000), 10)
    assert kineme.read_labels(formats / "labels" / name, [recording])[0][10 * second] == label


def test_two_mice_are_segmented_and_scored(formats, run):
    assert (
        run(f"segment {formats}/deeplabcut/two_mice.csv --fps 30 --together --out out").exit_code
        == 0
    )
    assert "Scored 5700" in run(f"score out --labels {formats}/labels/two_mice_boris.csv").stdout


def test_a_video_is_segmented(formats, run):
    assert run(f"segment {formats}/video/mouse.mp4 --out out").exit_code == 0
    assert pd.read_csv("out/segments.csv").iloc[-1][["end_frame", "end_s"]].tolist() == [749, 29.96]
