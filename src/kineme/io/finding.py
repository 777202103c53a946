"""From the files, folders and patterns that a user names to the files that are read."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from kineme.errors import KinemeError
from kineme.io import formats, workbook
from kineme.io.formats import video
from kineme.io.grid import line_of
from kineme.io.source import Source

PathLike = str | os.PathLike[str]


def files(paths: PathLike | Iterable[PathLike]) -> tuple[list[Path], list[str]]:
    """Each file once, and a note on each that was passed over in a folder."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    notes: list[str] = []
    found = {file.resolve(): file for path in given for file in _expanded(Path(path), notes)}
    return list(found.values()), notes


def _expanded(path: Path, notes: list[str]) -> list[Path]:
    with Source(path).faults():
        matches = [path] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not matches:
            raise KinemeError(f"{path}: no such file")
        found = [file for x in sorted(map(Path, matches)) for file in _inside(x, notes)]
    if not found:
        raise KinemeError(f"{path}: holds no file that kineme reads")
    return found


def _inside(path: Path, notes: list[str]) -> list[Path]:
    """A folder's recordings or, if it has none, those of the folders in it."""
    if not path.is_dir() or (path / "metadata.yaml").is_file():  # a ROS 2 bag is a folder
        return [path]
    if (path / "meta" / "info.json").is_file():  # a LeRobot data set
        return sorted(path.glob("data/**/*.parquet"))
    entries = sorted(x for x in path.iterdir() if not x.name.startswith((".", "~$")))
    readable = {*formats.by_suffix(), *workbook.SUFFIXES}
    here = {x for x in entries if x.suffix.lower() in readable and x.is_file()}
    measured = any(x.suffix.lower() not in video.SUFFIXES for x in here)
    kept = []
    for file in sorted(here):
        if measured and file.suffix.lower() in video.SUFFIXES:
            notes.append(f"passed over {file}: a video beside other recordings")
        elif file.suffix.lower() == ".h5" and file.with_suffix(".csv") in here:
            notes.append(f"passed over {file}: it has a CSV of the same name")
        elif file.suffix.lower() in (".csv", ".tsv") and _holds_labels(Source(file)):
            notes.append(f"passed over {file}: it holds labels")
        else:
            kept.append(file)
    folders = (x for x in entries if x.is_dir() and not x.is_symlink())
    return kept or [file for folder in folders for file in _inside(folder, notes)]


def _holds_labels(source: Source) -> bool:
    with source.faults():
        return line_of(source, r"Observation id|recording\W+start_(frame|s)", 1) is not None
