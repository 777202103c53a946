"""From a file of labelled stretches to one label for each frame of some recordings."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kineme.errors import KinemeError
from kineme.io import workbook
from kineme.io.annotations import audacity, boris, elan, plain
from kineme.io.finding import PathLike
from kineme.io.source import Source
from kineme.recording import Recording, listing

UNLABELLED = "unlabelled"
_OF_LABELS = {
    "label",
    "labels",
    "annotations",
    "events",
    "boris",
    "elan",
    "audacity",
    "activity",
    "unit",
}


def read_labels(
    paths: PathLike | Sequence[PathLike],
    recordings: Sequence[Recording],
    tier: str | None = None,
    fill: bool = False,
) -> list[pd.Categorical]:
    """The label of each frame of each recording, from CSV, ELAN, BORIS or Audacity files.

    A frame that has no label, or two that disagree, gets NaN. `tier` picks an ELAN tier or a
    BORIS subject. With `fill`, frames that have no label are a class named "unlabelled".
    """
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    return list(labels_at(files, {r.name: r.seconds() for r in recordings}, tier, fill).values())


def labels_at(
    paths: Sequence[Path], clocks: Mapping[str, np.ndarray], tier: str | None, fill: bool
) -> dict[str, pd.Categorical]:
    """`clocks` has the time of each frame, NaN if it is not known."""
    tables = [_assigned(_stretches(path), path, list(clocks), tier) for path in paths]
    rows = pd.concat(tables, ignore_index=True).dropna(subset="label")
    classes = sorted({*rows["label"], *[UNLABELLED] * fill})
    groups, found = dict(iter(rows.groupby("recording"))), {}
    for name, clock in clocks.items():
        codes = np.full(len(clock), -1)
        if name in groups:
            spans = _in_frames(groups[name], clock, name)
            blank = classes.index(UNLABELLED) if fill else -1
            codes = per_frame(
                spans, pd.Index(classes).get_indexer(groups[name]["label"]), len(clock), blank
            )
        found[name] = pd.Categorical.from_codes(codes, classes)
    if not any(labels.notna().any() for labels in found.values()):
        raise KinemeError(f"{paths[0]}: labels no frame of {listing(list(clocks))}")
    return found


def per_frame(spans: np.ndarray, codes: np.ndarray, n_frames: int, blank: int = -1) -> np.ndarray:
    """(n_frames,) the code of each frame's span; `blank` if it has none, -1 if two disagree."""
    labels, disputed = np.full(n_frames, -1), np.zeros(n_frames, bool)
    for (start, end), code in zip(spans.tolist(), codes.tolist(), strict=True):
        disputed[start:end] |= (labels[start:end] != -1) & (labels[start:end] != code)
        labels[start:end] = code
    return np.where(disputed, -1, np.where(labels < 0, blank, labels))


def _stretches(path: Path) -> pd.DataFrame:
    with (source := Source(path)).faults():
        if source.suffix == ".eaf":
            return elan.read(source)
        if source.suffix in workbook.SUFFIXES:
            source = workbook.sheets(path)[0]
        return next((x for x in (boris, audacity) if x.claims(source)), plain).read(source)


def _assigned(table: pd.DataFrame, path: Path, names: list[str], tier: str | None) -> pd.DataFrame:
    """The rows that bear on each recording, under that recording's name."""
    if table.empty:
        raise KinemeError(f"{path}: holds no stretch that lasts any time")
    exact = "recording" in table and "tier" not in table
    table = table.assign(**{x: "" for x in ("recording", "media", "tier") if x not in table})
    tiers = sorted(set(table["tier"]))
    if tier is None and set(tiers) == {"activity", "unit"}:
        tier = "activity"
    if tier is not None and tier not in tiers:
        raise KinemeError(f"{path}: has no tier or subject {tier!r}, only {listing(tiers)}")
    if tier is None and len(tiers) > 1 and path.suffix.lower() == ".eaf":
        raise KinemeError(f"{path}: choose one of its tiers with --tier: {listing(tiers)}")
    table = table if tier is None else table[table["tier"] == tier]
    if exact:
        return table
    parts, observations = [table[:0]], table.groupby("recording")
    for observation, rows in observations:
        about = _about([observation, rows["media"].iloc[0], path.stem], names)
        if not about and len(observations) == 1 and len(names) == 1:
            about = names
        # A subject that is one of a file's animals labels that animal alone.
        animals = {x: [n for n in about if n.endswith(f"_{x}")] for x in set(rows["tier"])}
        for subject, own in rows.groupby("tier"):
            parts += [own.assign(recording=name) for name in animals[subject] or about]
    return pd.concat(parts)


def _about(keys: list[str], names: list[str]) -> list[str]:
    """The recordings that a key names or, failing that, whose names begin it or begin with it."""
    stems = [x for key in keys if (x := [word for word in _words(key) if word not in _OF_LABELS])]
    if same := [name for name in names if name in keys or _words(name) in stems]:
        return same
    return [x for x in names if any(all(map(str.__eq__, _words(x), stem)) for stem in stems)]


def _words(name: str) -> list[str]:
    """DeepLabCut joins its own name straight onto the video's."""
    return re.findall(r"[^\W\d_]+|\d+", name.rpartition("/")[2].replace("DLC", " ").lower()) or [
        name
    ]


def _in_frames(rows: pd.DataFrame, clock: np.ndarray, name: str) -> np.ndarray:
    """(N, 2), with each time moved to the nearest frame."""
    rows = rows.reindex(columns=["start_frame", "end_frame", "start_s", "end_s"])
    frames, seconds = np.split(rows.to_numpy(float), 2, axis=1)
    if (timed := np.isnan(frames)).any():
        if np.isnan(clock[0]):
            raise KinemeError(
                f"{name}: its labels are in seconds, so its rate is needed; give --fps"
            )
        half = np.median(np.diff(clock)) / 2 if len(clock) > 1 else 0
        frames = np.where(timed, clock.searchsorted(seconds - half), frames)
    return frames.astype(int)
