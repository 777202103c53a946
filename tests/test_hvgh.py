from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from kineme import HVGH, KinemeError, Recording, Settings, synthetic
from kineme.features.resampling import resample
from kineme.metrics import hamming_error, purity


def activities(model):
    return np.concatenate([found.activities for found in model.segmentations_])


@pytest.mark.parametrize("n_units", [3, 7, 15])
def test_defaults_find_the_units(n_units):
    recordings, units, _ = synthetic.unit_stream(n_units, random_state=n_units)
    model = HVGH(random_state=0).fit(recordings)
    assert abs(model.n_units_ - n_units) <= 1
    assert hamming_error(np.concatenate(units), np.concatenate(model.labels_)) <= 0.10


def test_defaults_find_both_levels_of_the_demo(model, demo):
    assert hamming_error(np.concatenate(demo.units), np.concatenate(model.labels_)) < 0.1
    assert hamming_error(np.concatenate(demo.activities), activities(model)) < 0.05


def test_units_tile_the_recording_and_nest_in_activities(model, demo):
    found = model.segment(demo.recordings[0])
    table = found.to_frame()
    lengths = table.end_frame - table.start_frame
    np.testing.assert_array_equal(table.unit.repeat(lengths), found.units)
    np.testing.assert_array_equal(table.activity.repeat(lengths), found.activities)
    assert (np.diff(table.unit) == 0).any(), "repeats of one class stay apart"


def test_mutual_learning_raises_the_bound_until_it_converges(demo):
    history = (
        HVGH(random_state=0, settings=Settings(max_rounds=30)).fit(demo.recordings[0]).history_
    )
    bounds = [row["bound"] for row in history]
    assert 1 < len(bounds) < 30
    assert bounds[-1] > bounds[0]


def test_the_result_does_not_depend_on_threads(model, demo):
    other = clone(model).set_params(n_jobs=2).fit(demo.recordings)
    assert other.history_ == model.history_
    np.testing.assert_array_equal(np.concatenate(other.labels_), np.concatenate(model.labels_))
    np.testing.assert_array_equal(activities(other), activities(model))


@pytest.mark.parametrize("encoder", ["pca", "ica"])
def test_linear_variants_are_min_max_scaled(encoder):
    recordings, units, _ = synthetic.unit_stream(3)
    model = HVGH(encoder=encoder, latent_dim=3, random_state=0).fit(recordings)
    latents = np.concatenate(model.transform(recordings))
    np.testing.assert_allclose(
        [latents.min(axis=0), latents.max(axis=0)], [[-1] * 3, [1] * 3], atol=0.15
    )
    assert hamming_error(np.concatenate(units), np.concatenate(model.labels_)) < 0.15


def test_the_papers_settings(demo):
    model = HVGH.paper(random_state=0).fit(demo.recordings)
    assert (model.levels_.unit_fps, model.levels_.units.kernel) == (4, (1, 1, 0, 16))
    assert model.levels_.units.chain.lengths[0, 0].argmax() + 1 in (13, 14)
    assert model.transform(demo.recordings[0]).shape == (len(demo.recordings[0]), 3)
    assert model.history_[-1]["bound"] > model.history_[0]["bound"]


def test_a_units_mean_motion_is_that_of_its_examples(model, demo):
    recording, found = demo.recordings[0], model.segmentations_[0]
    for start, end in list(zip(found.starts, found.ends, strict=True))[2:5]:
        example, motion = recording.frames[start:end], model.unit_motion(found.units[start])
        assert motion.channels == recording.channels
        stretched = resample(motion.frames, len(motion) / len(example))
        assert np.square(stretched - example).mean() < 0.25 * recording.frames.var(axis=0).mean()


def test_samples_are_labelled_as_they_were_generated(model):
    recording, units = model.sample(2000, random_state=0)
    assert np.mean(model.predict(recording) == units) > 0.85


def test_channels_are_matched_by_name(model, demo):
    recording = demo.recordings[0]
    shuffled = replace(
        recording, frames=recording.frames[:, ::-1], channels=recording.channels[::-1]
    )
    np.testing.assert_array_equal(model.predict(shuffled), model.labels_[0])
    with pytest.raises(KinemeError, match=r"lacks 'pelvis_x' and adds 'tail'"):
        model.predict(replace(recording, channels=("tail", *recording.channels[1:])))


@pytest.mark.parametrize("fps", [18, 100])
def test_another_frame_rate_gets_the_same_classes(model, demo, fps):
    recording, before = demo.recordings[0], model.segmentations_[0]
    after = model.segment(replace(recording, frames=resample(recording.frames, 30 / fps), fps=fps))
    frames = (np.arange(len(after.units)) * 30 / fps).astype(int)
    assert np.mean(after.units == before.units[frames]) > 0.9
    assert np.mean(after.activities == before.activities[frames]) > 0.95


def test_missing_values_are_masked_and_gaps_are_not_bridged(demo, rng):
    frames = demo.recordings[0].frames.copy()
    frames[rng.random(frames.shape) < 0.3] = frames[300:400] = frames[:, 5] = np.nan
    found = HVGH(30, random_state=0).fit(frames).segment(frames)
    np.testing.assert_array_equal(np.flatnonzero(found.units < 0), np.arange(300, 400))
    assert 300 in found.ends
    assert 400 in found.starts
    assert purity(demo.activities[0][found.units >= 0], found.activities[found.units >= 0]) > 0.9


def test_dropped_rows_keep_their_times(model, demo, rng):
    recording = demo.recordings[0]
    kept = np.flatnonzero(rng.random(len(recording)) < 0.9)
    kept = kept[(kept < 500) | (kept > 700)]
    table = (
        pd.DataFrame(recording.frames, columns=recording.channels)
        .assign(time=np.arange(len(recording)) / 30)
        .iloc[kept]
    )
    found = model.segment(table)
    assert np.mean(found.units == model.labels_[0][kept]) > 0.9
    np.testing.assert_allclose(
        found.to_frame().start_s, (kept[found.starts] - kept[0]) / 30, atol=1e-6
    )


def test_a_glitch_does_not_hide_the_rest():
    recordings, units, _ = synthetic.unit_stream(3, n_channels=6)
    recordings[0].frames[50, 2] = -9e9
    assert (
        hamming_error(
            np.concatenate(units), np.concatenate(HVGH(random_state=0).fit_predict(recordings))
        )
        < 0.1
    )


def test_channels_in_small_units_count(demo, rng):
    frames = np.concatenate([r.frames for r in demo.recordings])
    mixed = np.hstack(
        [frames * 1e-4, 50 * rng.normal(size=(len(frames), 1)), np.ones((len(frames), 1))]
    )
    assert (
        hamming_error(
            np.concatenate(demo.activities), activities(HVGH(30, random_state=0).fit(mixed))
        )
        < 0.1
    )


@pytest.mark.parametrize("shape", [(200, 1), (3000, 1), (1000, 3), (600, 12), (5000, 90)])
@pytest.mark.parametrize("spread", [0, 1])
def test_noise_and_stillness_are_one_activity(shape, spread, rng):
    model = HVGH(30, random_state=0).fit(9.81 + spread * rng.normal(size=shape))
    assert (model.n_activities_, model.n_units_) == (1, 1)


def test_rare_blips_are_one_activity_but_changes_of_variance_are_not(rng):
    noise = rng.normal(size=3000)
    assert HVGH(30, random_state=0).fit(np.round(0.25 * noise)).n_activities_ == 1
    loud = np.arange(3000) // 500 % 2
    assert hamming_error(loud, activities(HVGH(30, random_state=0).fit(noise * 4**loud))) < 0.05


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_step_is_found(noise, rng):
    frames = np.repeat([-5.0, 5.0], 50) + noise * rng.normal(size=100)
    found = HVGH(10, random_state=0).fit(frames).segment(frames)
    assert hamming_error(frames > 0, found.activities) <= 0.02
    assert purity(frames > 0, found.units) >= 0.98


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ({"n_units": 5, "n_activities": 2}, (5, 2)),
        ({"n_units": 10, "n_activities": 7}, (10, 7)),
        ({"max_units": 4, "max_activities": 3}, (4, 3)),
    ],
)
def test_counts_can_be_fixed_or_capped(demo, settings, counts):
    model = HVGH(random_state=0, **settings).fit(demo.recordings)
    assert (model.n_units_, len(np.unique(activities(model)))) == counts


def test_durations_can_be_given_in_seconds(model, demo):
    brief = HVGH(unit_seconds=0.3, activity_seconds=1, random_state=0).fit(demo.recordings)
    assert len(brief.segmentations_[0].starts) > 1.5 * len(model.segmentations_[0].starts)
    assert np.count_nonzero(np.diff(activities(brief))) > 2 * np.count_nonzero(
        np.diff(activities(model))
    )


@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_fitted_model_labels_any_length(model, demo, size):
    found = model.segment(replace(demo.recordings[0], frames=demo.recordings[0].frames[:size]))
    assert (found.units >= 0).sum() == size


@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        ([], {}, "no recordings"),
        (np.zeros((0, 3)), {}, "is empty"),
        ([np.eye(3)] * 3, {}, "at least 20"),
        (np.full((50, 2), np.nan), {}, "every value is missing"),
        (np.array([[1, np.inf]] * 50), {}, "frame 0 of channel '1' is infinite"),
        (np.array([["a", "b"]] * 50), {}, "not a table of numbers"),
        (
            [np.eye(50, 3), np.eye(50, 4)],
            {},
            "recording_1: its 4 channels differ from the 3 of recording_0",
        ),
        (np.eye(50), {"fps": None}, "frame rate is unknown"),
        (np.eye(50), {"fps": -1}, "fps must be"),
        (np.eye(50), {"encoder": "tsne"}, "encoder must be"),
        (np.eye(50), {"unit_seconds": 100}, "too short for units of 100 s"),
        (np.eye(50), {"unit_seconds": 0.01}, "under two frames"),
        (np.eye(50), {"n_activities": 40}, "room for at most"),
        (np.eye(50), {"n_units": 4, "max_units": 2}, "above max_units"),
    ],
)
def test_bad_input_is_named(frames, settings, message):
    with pytest.raises(KinemeError, match=message):
        HVGH(**{"fps": 30, **settings}).fit(frames)


def test_an_unfitted_model_says_so():
    with pytest.raises(KinemeError, match="call fit first"):
        HVGH().segment(Recording(np.eye(50), 30))


def test_one_movement_that_never_repeats_is_one_activity(rng):
    time = np.linspace(0, 1, 400)[:, None]
    frames = np.sin(time * rng.uniform(3, 15, 12) + rng.uniform(0, 7, 12))
    assert HVGH(100, random_state=0).fit(frames).n_activities_ == 1
