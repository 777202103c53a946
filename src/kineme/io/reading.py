"""Choosing a reader for each file."""

import csv
import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kineme.errors import KinemeError
from kineme.io import acclaim, arrays
from kineme.io.delimited import read_table
from kineme.progress import Progress
from kineme.recording import Recording, listing
from kineme.tables.columns import recordings_from_table

PathLike = str | os.PathLike[str]


def _read_delimited(path: Path) -> list[Recording]:
    return recordings_from_table(read_table(path), path.stem, str(path))


READERS: dict[str, Callable[[Path], list[Recording]]] = {
    ".amc": acclaim.read,
    ".npy": arrays.read,
    ".npz": arrays.read,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), _read_delimited),
}


def read(path: PathLike, fps: float | None = None) -> Recording:
    """The one recording in a file, as it stands there. `fps` overrides the file's rate."""
    recordings = read_all(path, fps)
    if len(recordings) > 1:
        names = listing([r.name for r in recordings])
        raise KinemeError(f"{path}: holds {len(recordings)} recordings ({names}); use read_all")
    return recordings[0]


def read_all(
    paths: PathLike | Iterable[PathLike], fps: float | None = None, verbose: bool = False
) -> list[Recording]:
    """Every recording in some files, folders or glob patterns, each under a name of its own."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = list(
        {file.resolve(): file for path in given for file in _expanded(Path(path))}.values()
    )
    found = []
    with Progress("Reading", len(files), verbose) as progress:
        for file in files:
            if file.suffix.lower() not in READERS:
                raise KinemeError(f"{file}: kineme reads only {', '.join(READERS)} files")
            with file_faults(file):
                found += [(file, r) for r in READERS[file.suffix.lower()](file)]
            progress.advance()
    recordings = _named_apart(found)
    return recordings if fps is None else [replace(r, fps=fps, times=None) for r in recordings]


@contextmanager
def file_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KinemeError(f"{error.filename or path}: cannot be read ({error.strerror})") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise KinemeError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def _expanded(path: Path) -> list[Path]:
    if path.is_dir():
        files = [x for x in path.iterdir() if x.suffix.lower() in READERS and x.name[0] != "."]
    elif path.exists():
        return [path]
    else:
        files = [Path(x) for x in glob.glob(str(path))]  # noqa: PTH207 (the pattern may be absolute)
    if not files:
        raise KinemeError(
            f"{path}: {'holds no file that kineme reads' if path.is_dir() else 'no such file'}"
        )
    return sorted(files)


def _named_apart(found: list[tuple[Path, Recording]]) -> list[Recording]:
    """Names that clash gain their folder, then their file's ending, then a number."""
    names = [recording.name for _, recording in found]
    for attempt in ("{folder}/{name}", "{folder}/{name}{suffix}", "{folder}/{name}_{number}"):
        counts = Counter(names)
        for i, (file, recording) in enumerate(found):
            if counts[names[i]] > 1:
                folder = file.resolve().parent.name
                names[i] = attempt.format(
                    folder=folder, name=recording.name, suffix=file.suffix, number=i
                )
    return [
        r if r.name == name else replace(r, name=name)
        for (_, r), name in zip(found, names, strict=True)
    ]
