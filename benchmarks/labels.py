"""Fits with labels, beside a random forest; more labels and suggested ones; refit time."""

import sys
import time
import warnings
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import pdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from suites import WEARABLES, files, job, joined

import kineme
from kineme import HVGH, metrics

ROBOTS = "pickplace-33ch", "peeling-26ch", "wiping-13ch", "grating-7ch"
NINE = (*WEARABLES, "mice-27ch", "rats-20ch", *ROBOTS)


def named(each, labels, **options):
    """The name that a fit with these labels gives each frame."""
    model = HVGH(random_state=0, n_jobs=-1).fit(each.recordings(), labels=labels, **options)
    names = np.array([*model.classes().values(), ""])
    return names[joined(model.segmentations_)], model


def forest_features(frames, fps, is_mouse):
    """Velocities, and means and deviations over 0.5 and 2 s; for mice, of distances and heights."""
    frames = np.nan_to_num(frames.astype(float), nan=-1.0)
    if is_mouse:
        points = frames.reshape(len(frames), -1, 3)
        speed = np.linalg.norm(np.gradient(points.mean(axis=1), axis=0), axis=1)
        frames = np.column_stack([[pdist(x) for x in points], points[:, :, 2], speed])
    parts = [np.gradient(frames, axis=0)]
    for seconds in (0.5, 2):
        mean, square = (
            uniform_filter1d(x, int(seconds * fps), axis=0) for x in (frames, frames**2)
        )
        parts += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
    return np.hstack(parts)


def forests(each, suite):
    """The forest's names as they are, and with its probabilities averaged over 0.5 or 3 s."""
    values = [forest_features(x, each.fps, suite == "mice-27ch") for x in each.frames]
    known = np.flatnonzero(each.labels[0] != "")
    known = known[:: len(known) // 8000 + 1]
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(values[0][known], each.labels[0][known])
    odds = [forest.predict_proba(x) for x in values]
    for width in (1, int(0.5 * each.fps), int(3 * each.fps)):
        smooth = np.concatenate([uniform_filter1d(x, width, axis=0) for x in odds])
        yield forest.classes_[smooth.argmax(axis=1)]


def macro_f1(each, found, rows, names=None):
    rows = rows & (each.truth != "")
    if not rows.any():
        return np.nan
    return f1_score(each.truth[rows], found[rows], labels=names, average="macro", zero_division=0)


def first_recording():
    ratios = []
    for suite in NINE:
        each = job(files(suite))
        labels = [each.labels[0]] + [None] * (len(each.labels) - 1)
        names = sorted(set(each.labels[0]) - {""})
        others = np.arange(len(each.truth)) >= len(each.labels[0])
        found, model = named(each, labels)
        own = macro_f1(each, found, others, names)
        aside = macro_f1(each, found, each.set_aside(suite), names)
        opened = macro_f1(each, named(each, labels, other_classes=True)[0], others, names)
        plain, *smoothed = (macro_f1(each, x, others, names) for x in forests(each, suite))
        given = ~others & (each.truth != "") & (found != "")
        ratios.append([(1 - own) / (1 - plain), (1 - own) / (1 - max(smoothed))])
        print(
            f"{suite}: {own:.2f}, set aside {aside:.2f}, with other classes {opened:.2f}; "
            f"forest {plain:.2f}, smoothed {max(smoothed):.2f}; cross-validated "
            f"{model.label_scores_.f1.mean():.2f}; "
            f"kept {np.mean(found[given] == each.truth[given]):.3f}"
        )
    print(
        f"mean ratio of errors to the forest's, plain and smoothed: {np.mean(ratios, 0).round(2)}"
    )


def some_bouts(labels, count, rng):
    """So many bouts of each label, drawn at random."""
    bouts, given = {}, [np.full(len(x), "", object) for x in labels]
    for i, x in enumerate(labels):
        for start, stop in pairwise([0, *metrics.boundaries(x), len(x)]):
            bouts.setdefault(x[start], []).append((i, start, stop))
    for name, own in bouts.items():
        for row in rng.permutation(len(own))[:count]:
            i, start, stop = own[row]
            given[i][start:stop] = name
    return given


def wrong(each, found, given):
    rows = (each.truth != "") & (np.concatenate(given) == "")
    return np.mean(found[rows] != each.truth[rows])


def one_bout():
    for suite in ("exercise-57ch", "exercise-12ch"):
        each = job(files(suite))
        draws = [some_bouts(each.labels, 1, np.random.default_rng(seed)) for seed in range(10, 30)]
        errors = [wrong(each, named(each, given)[0], given) for given in draws]
        print(f"{suite}: error with one bout of each activity {np.mean(errors):.3f}")


def more_labels():
    """The last recording is never labelled, and is the one scored."""
    for suite in ("watch-6ch", "sports-45ch", "mice-27ch", "pickplace-33ch"):
        each, row = job(files(suite)), {}
        last = np.arange(len(each.truth)) >= len(each.truth) - len(each.labels[-1])
        last &= each.truth != ""
        for count in (1, 3, 10, 10_000):
            draws = (some_bouts(each.labels[:-1], count, np.random.default_rng(x)) for x in (0, 1))
            found = [named(each, [*given, None])[0] for given in draws]
            row[count] = round(float(np.mean([x[last] != each.truth[last] for x in found])), 3)
        print(f"{suite}: error with so many bouts of each label {row}")


def suggested(sizes=(10, 20, 40)):
    """Both kinds of stretch have the length of the first suggestions, and are labelled truly."""
    for suite in (*WEARABLES, "mice-27ch", "pickplace-33ch"):
        each = job(files(suite))
        recordings, known = each.recordings(), each.truth != ""
        model = HVGH(random_state=0, n_jobs=-1).fit(recordings)
        first = model.suggest(recordings, 1).iloc[0]
        seconds = min(first.end_s - first.start_s, len(each.truth) / each.fps / 100)
        given, guided = [np.full(len(x), "", object) for x in each.labels], []
        for before, count in pairwise([0, *sizes]):
            for row in model.suggest(recordings, count - before, seconds).itertuples():
                i, frames = each.names.index(row.recording), slice(row.start_frame, row.end_frame)
                given[i][frames] = each.labels[i][frames]
            found, model = named(each, given)
            guided.append(np.mean(found[known] != each.truth[known]))
        errors = [
            [_error_at_random(each, 2 * count, seconds, np.random.default_rng(x)) for x in (0, 1)]
            for count in sizes
        ]
        print(
            f"{suite}: {sizes} suggested stretches of {seconds:.1f} s {np.round(guided, 2)}, "
            f"twice as many random ones {np.mean(errors, axis=1).round(2)}"
        )


def _error_at_random(each, count, seconds, rng):
    given, width = np.full(len(each.truth), "", object), int(seconds * each.fps)
    for start in width * rng.permutation(len(given) // width)[:count]:
        given[start : start + width] = each.truth[start : start + width]
    found, _ = named(each, np.split(given, np.cumsum([len(x) for x in each.labels])[:-1]))
    return np.mean((found != each.truth)[each.truth != ""])


def refit():
    for suite, count in (("phone-3ch", 2), ("sports-45ch", 1), ("mice-27ch", 1), ("watch-6ch", 3)):
        each = job(files(suite)[:count])
        named(each, some_bouts(each.labels, 2, np.random.default_rng(0)))
        start = time.perf_counter()
        named(each, some_bouts(each.labels, 3, np.random.default_rng(0)))
        minutes = len(each.truth) / each.fps / 60
        print(f"{suite}: {minutes:.0f} minutes are refitted in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", kineme.KinemeWarning)
    for part in (first_recording, one_bout, more_labels, suggested, refit):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
