import numpy as np
import pytest
from sklearn.base import clone

import kineme
from kineme import GPHSMM, KinemeError
from kineme.metrics import hamming_error

LENGTHS = {"mean_length": 20, "min_length": 15, "max_length": 30}


def stream(n_classes, n_segments, seed=0):
    rng = np.random.default_rng(seed)
    waves = np.cos(np.pi * np.outer(np.arange(30) / 24, np.arange(4)))
    curves = waves @ rng.normal(size=(n_classes, 4, 3))
    order, lengths = rng.permutation(n_segments) % n_classes, rng.integers(16, 26, n_segments)
    frames = np.concatenate([curves[c, :n] for c, n in zip(order, lengths, strict=True)])
    return (5 + frames + [0.1, 0.2, 0.3] * rng.normal(size=frames.shape))[7:], order.repeat(
        lengths
    )[7:]


@pytest.fixture(scope="module")
def fitted():
    frames, truth = stream(5, 120)
    return GPHSMM(**LENGTHS, random_state=0).fit(frames), frames, truth


@pytest.mark.parametrize("n_classes", [1, 3, 12, 40])
@pytest.mark.parametrize("lengths", [LENGTHS, {}], ids=["given", "learned"])
def test_the_count_is_inferred_from_one_recording(n_classes, lengths):
    frames, truth = stream(n_classes, 40 + 10 * n_classes)
    model = GPHSMM(**lengths, random_state=0).fit(frames)
    assert abs(model.n_classes_ - n_classes) <= n_classes // 40
    assert hamming_error(truth, model.labels_) < 0.02


@pytest.mark.parametrize("asked", [2, 6, 9])
def test_a_fixed_count_is_kept(asked):
    frames, truth = stream(6, 120)
    model = GPHSMM(**LENGTHS, n_classes=asked, random_state=0).fit(frames)
    assert model.n_classes_ == asked
    assert asked != 6 or hamming_error(truth, model.labels_) < 0.02


def test_noise_is_learned_unless_given(fitted):
    model, frames, _ = fitted
    np.testing.assert_allclose(np.sqrt(model.noise_), [0.1, 0.2, 0.3], rtol=0.2)
    given = GPHSMM(**LENGTHS, noise=0.1, kernel=(1, 1, 0, 16), random_state=0).fit(frames)
    assert (list(given.noise_), given.kernel_) == ([0.1] * 3, (1, 1, 0, 16))


def test_curves_and_transitions_are_those_of_the_data(fitted):
    model, frames, _ = fitted
    found = model.segment(frames)
    for start in found.starts[1:6]:
        assert (
            np.abs(model.curves_[found.units[start]][:15] - frames[start : start + 15]).mean() < 0.3
        )
    order, counts = found.units[found.starts], np.zeros((5, 5))
    np.add.at(counts, (order[:-1], order[1:]), 1)
    np.testing.assert_allclose(model.transitions_, counts / counts.sum(axis=1)[:, None], atol=0.08)


def test_probabilities_agree_with_the_best_path(fitted):
    model, frames, _ = fitted
    probabilities = model.predict_proba(frames)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(probabilities.argmax(axis=1) == model.predict(frames)) > 0.99
    np.testing.assert_array_equal(model.predict(frames), model.labels_)


def test_samples_look_like_the_data_and_shuffled_data_does_not(fitted, rng):
    model, frames, _ = fitted
    sample, labels = model.sample(3000, random_state=0)
    assert np.mean(model.predict(sample) == labels) > 0.98
    assert model.score(sample) == pytest.approx(model.score(frames), abs=0.5)
    assert model.score(rng.permutation(frames)) < model.score(frames) - 10


def test_missing_values_are_masked_and_gaps_are_not_bridged(rng):
    frames, truth = stream(4, 80)
    frames[rng.random(frames.shape) < 0.2] = frames[500:700] = np.nan
    model = GPHSMM(**LENGTHS, random_state=0).fit(frames)
    found = model.segment(frames)
    assert (found.units[500:700] == -1).all()
    assert hamming_error(truth[found.units >= 0], found.units[found.units >= 0]) < 0.03
    assert (found.ends - found.starts).sum() == (found.units >= 0).sum()
    assert np.isnan(model.predict_proba(frames)[600]).all()


def test_threads_and_saving_change_nothing(tmp_path):
    parts = np.array_split(stream(4, 80)[0], 5)
    one = GPHSMM(**LENGTHS, random_state=1).fit(parts)
    clone(one).set_params(n_jobs=2).fit(parts).save(tmp_path / "m.kineme")
    two = kineme.load(tmp_path / "m.kineme")
    assert one.score(parts) == two.score(parts)
    np.testing.assert_array_equal(np.concatenate(one.labels_), np.concatenate(two.predict(parts)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_length": 30, "max_length": 10}, "min_length <= mean_length"),
        ({"n_classes": 0}, "n_classes must be"),
        ({"n_classes": 5000}, "room for at most"),
        ({"noise": -1}, "noise must be"),
        ({"kernel": (1, 2)}, "four numbers"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"min_length": 900}, "too short"),
    ],
)
def test_impossible_settings_are_named(settings, message):
    with pytest.raises(KinemeError, match=message):
        GPHSMM(**settings).fit(stream(2, 20)[0])
