"""Activities across people, with more data, with dirt, on a new person and on one movement."""

import sys
import warnings
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from suites import DATA, WEARABLES, error, files, job, jobs, joined

import kineme
from kineme import HVGH


def fitted(recordings, **options):
    return HVGH(random_state=0, n_jobs=-1).fit(recordings, **options)


def activities(recordings, **options):
    return joined(fitted(recordings, **options).segmentations_)


def people():
    for suite in (*WEARABLES, "exercise-57ch", "exercise-12ch", "weizmann-464px"):
        each = job(files(suite))
        untold, told = (activities(each.recordings(), subjects=x) for x in (None, each.people))
        aside = error(each.truth, untold, each.set_aside(suite))
        print(
            f"{suite} in one fit: {error(each.truth, untold):.3f}, those set aside {aside:.3f}, "
            f"told the subjects {error(each.truth, told):.3f}"
        )
    for suite in WEARABLES[:2]:
        each, clips, labels, who = job(files(suite)), [], [], []
        for recording, truth, person in zip(
            each.recordings(), each.labels, each.people, strict=True
        ):
            edges = [0, *kineme.metrics.boundaries(truth), len(truth)]
            for start, stop in pairwise(edges):
                if truth[start]:
                    clips.append(recording.part(start, stop))
                    labels.append(truth[start:stop])
                    who.append(person)
        errors = [error(np.concatenate(labels), activities(clips, subjects=x)) for x in (None, who)]
        print(
            f"{suite} as a clip for each bout: {errors[0]:.3f}, told the subjects {errors[1]:.3f}"
        )


def growth():
    each = job(files("phone-3ch"))
    everyone = np.unique(each.people)
    for count in (2, 4, 8):
        some = each.only(np.isin(each.people, everyone[:count]))
        model = fitted(some.recordings())
        found, row = joined(model.segmentations_), {}
        for first in (2, 4, 8)[: int(np.log2(count))]:
            size = len(each.only(np.isin(each.people, everyone[:first])).truth)
            row[first] = round(error(some.truth[:size], found[:size]), 3)
        print(
            f"phone-3ch, {count} people: {model.n_activities_} classes; the first few score {row}"
        )
    for suite in (*WEARABLES, "exercise-57ch", "exercise-12ch"):
        each, row = job(files(suite)), {}
        for copies in (1, 2, 10):
            model = fitted(each.recordings() * copies)
            found = joined(model.segmentations_)
            row[copies] = round(error(np.tile(each.truth, copies), found), 3), model.n_activities_
        print(f"{suite}: error and classes when listed so many times {row}")


def _rest(frames, strength, rng):
    times, noise = strength
    jitter = noise * frames.std(axis=0) * rng.normal(size=(times * len(frames), frames.shape[1]))
    return np.vstack([frames, frames[-1] + jitter])


def _glitch(frames, length, rng):
    frames, start = frames.copy(), rng.integers(len(frames) - length)
    frames[start : start + length, 0] = 32767
    return frames


def _battery(frames, steps, rng):
    used = np.floor(np.linspace(0, steps, len(frames)) + rng.uniform(0.2, 0.8))
    return np.column_stack([frames, 87 - used])


def _temperature(frames, noise, rng):
    drift = np.linspace(25, 25.5, len(frames))
    return np.column_stack([frames, drift + noise * rng.normal(size=len(frames))])


def _noise(frames, strength, rng):
    count, size = strength
    noise = size * frames.std(axis=0).mean() * rng.normal(size=(len(frames), count))
    return np.column_stack([frames, noise])


def _smooth_noise(frames, width, rng):
    noise = gaussian_filter1d(rng.normal(size=(len(frames), 10)), width, axis=0)
    return np.column_stack([frames, noise / noise.std() * frames.std(axis=0).mean()])


DIRT = {
    _rest: [(1, 0.01), (9, 0), (9, 0.01), (9, 0.1), (30, 0.01)],
    _glitch: [1, 3, 30],
    _battery: [1, 3, 10],
    _temperature: [0, 0.01, 0.1],
    _noise: [(1, 100), (10, 0.1), (10, 1), (10, 10), (40, 1)],
    _smooth_noise: [1, 4],
}


def _error_of_clean_frames(each, recordings):
    found = fitted(recordings).segmentations_
    parts = [x.activities[: len(truth)] for x, truth in zip(found, each.labels, strict=False)]
    return error(each.truth, np.concatenate(parts))


def dirt():
    """Each cell is the rise in error at one strength: the mean over fits, and the worst."""
    for suite in ("cmu86-4ch", "exercise-12ch", "watch-6ch"):
        fits = jobs(suite)
        clean = np.array([_error_of_clean_frames(x, x.recordings()) for x in fits])

        def rises(spoil, fits=fits, clean=clean):
            rise = np.array([_error_of_clean_frames(x, spoil(x)) for x in fits]) - clean
            return f"{rise.mean():+.3f} ({rise.max():+.3f})"

        print(f"{suite}: clean {clean.mean():.3f}")
        for kind, strengths in DIRT.items():
            rng, cells = np.random.default_rng(0), []
            for strength in strengths:
                cells.append(rises(lambda x, k=kind, s=strength, r=rng: _spoiled(x, k, s, r)))
            print(f"  {kind.__name__[1:]} {strengths}: {', '.join(cells)}", flush=True)
        cells = [rises(lambda x, fps=fps: _with_a_slow_file(x, fps)) for fps in (0.2, 1, 5)]
        print(f"  a slow file [0.2, 1, 5]: {', '.join(cells)}")


def _spoiled(each, kind, strength, rng):
    return [kineme.Recording(kind(x.astype(float), strength, rng), each.fps) for x in each.frames]


def _with_a_slow_file(each, fps):
    recordings = each.recordings()
    return [*recordings, recordings[0].part(0, None, round(each.fps / fps))]


def new_person():
    """The classes are matched to the labels on the people who were fitted to."""
    for suite in (*WEARABLES, "weizmann-464px"):
        each, right = job(files(suite)), []
        for person in np.unique(each.people):
            known, new = each.only(each.people != person), each.only(each.people == person)
            model = fitted(known.recordings())
            found = [joined(model.segmentations_), joined(model.segment(new.recordings()))]
            truth = np.concatenate([known.truth, new.truth])
            is_new = np.arange(len(truth)) >= len(known.truth)
            right.append((error(truth, np.concatenate(found), is_new), (new.truth != "").sum()))
        errors, weights = np.transpose(right)
        joint = error(each.truth, activities(each.recordings()))
        print(
            f"{suite}: joint {joint:.3f}, each left out {np.average(errors, weights=weights):.3f} "
            f"{errors.round(2)}"
        )


def one_movement():
    names = ["cmu/137_08.amc", "cmu/137_16.amc", "cmu/137_29.amc"]
    for name in (*names, "formats/opensim/subject01_walk1.trc"):
        print(f"{name}: {fitted(kineme.read(DATA / name)).n_activities_} activities")
    streams = (kineme.synthetic.unit_stream(7, random_state=seed) for seed in range(10))
    print(f"seven units in random order: {[fitted(x.recordings).n_activities_ for x in streams]}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", kineme.KinemeWarning)
    for part in (people, growth, dirt, new_person, one_movement):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
