import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import kineme
from kineme import KinemeError


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "m.kineme")
    return tmp_path / "m.kineme"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["kineme.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "kineme.json": json.dumps(manifest)}.items():
            archive.writestr(name, content)


def test_a_loaded_model_repeats_the_labels_of_the_fit(model, demo, path):
    loaded = kineme.load(path)
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)
    for before, after in zip(model.segmentations_, loaded.segment(demo.recordings), strict=True):
        assert before.to_frame().equals(after.to_frame())
        np.testing.assert_array_equal(before.confidence, after.confidence)


def test_only_a_model_is_replaced(model, path):
    before = path.read_bytes()
    model.save(path)
    assert path.read_bytes() == before
    path.write_text("my notes")
    with pytest.raises(KinemeError, match="left as it is"):
        model.save(path)
    assert [x.read_text() for x in path.parent.iterdir()] == ["my notes"]


@pytest.mark.parametrize(
    "damage",
    [lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:-9000] + bytes(64) + x[-8936:]],
)
def test_damage_is_reported(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(KinemeError, match=r"m\.kineme: is damaged"):
        kineme.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=99), "version 99.*upgrade kineme"),
        (lambda m: m.update(content={"type": "Popen", "fields": {"args": "true"}}), "is damaged"),
        (lambda m: m["content"]["dict"]["learned"]["dict"].pop("levels_"), "is damaged"),
    ],
)
def test_foreign_content_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(KinemeError, match=message):
        kineme.load(path)


@pytest.mark.parametrize("name", [f"{x}-{i}" for x in ("hvgh", "gphsmm", "sprdm") for i in (1, 2)])
def test_files_of_released_formats_give_the_same_answers(name):
    folder = Path(__file__).with_name("released")
    with np.load(folder / f"expected-{name[-1]}.npz") as expected:
        found = kineme.load(folder / f"{name}.kineme").predict(expected["frames"])
        np.testing.assert_allclose(found, expected[name], atol=1e-3)


def test_a_version_1_model_can_be_curated_reported_streamed_and_saved_again(tmp_path):
    folder = Path(__file__).with_name("released")
    with np.load(folder / "expected-1.npz") as expected:
        frames, labels = expected["frames"], expected["hvgh-1"]
    kineme.load(folder / "hvgh-1.kineme").rename({0: "first"}).save(tmp_path / "m")
    model = kineme.load(tmp_path / "m")
    np.testing.assert_array_equal(model.predict(frames), labels)
    assert model.classes()[0] == "first"
    assert np.isin(model.segment(frames).tempos.round(2), [0.83, 0.91, 1, 1.1, 1.21]).all()
    assert model.stream().update(frames[0]).frame == 0
    kineme.write_report(model, frames, tmp_path / "report.html")
    assert '"name":"first"' in (tmp_path / "report.html").read_text()
