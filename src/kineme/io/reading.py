"""Reading recordings from files of any format."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kineme import cluster, spool
from kineme.body import Body
from kineme.errors import KinemeError, require_positive
from kineme.io import finding, formats, workbook
from kineme.io.finding import PathLike
from kineme.io.formats import rosbag
from kineme.io.source import Source
from kineme.progress import Progress
from kineme.recording import Recording, listing
from kineme.tables.columns import recordings_from_table
from kineme.tables.keypoints import Poses


def read(
    path: PathLike | pd.DataFrame,
    fps: float | None = None,
    *,
    channels: str | Sequence[str] = (),
    min_confidence: float | None = None,
    image: Sequence[int] = (),
    body: bool | None = None,
) -> Recording:
    """The one recording in a file, as it stands there, with its animals together.

    The options are those of `read_all`.
    """
    found = read_all(
        path,
        fps,
        channels=channels,
        min_confidence=min_confidence,
        together=True,
        image=image,
        body=body,
    )
    if len(found) > 1:
        names = listing([r.name for r in found])
        raise found[0].fault(f"holds {len(found)} recordings ({names}); use read_all")
    return found[0]


def read_all(
    paths: PathLike | Iterable[PathLike] | pd.DataFrame,
    fps: float | None = None,
    verbose: bool = False,
    *,
    channels: str | Sequence[str] = (),
    min_confidence: float | None = None,
    together: bool = False,
    image: Sequence[int] = (),
    body: bool | None = None,
    client: Any = None,
) -> list[Recording]:
    """Every recording in some files, folders or glob patterns, each under a name of its own.

    Parameters
    ----------
    fps : a frame rate in place of the files' own rates and timestamps
    verbose : show progress
    channels : shell patterns of the channels to keep; "!pattern" leaves some out
    min_confidence : tracked points below it are missing; None takes the tracker's usual cut
    together : make one recording of a file's animals, rather than one of each
    image : a height and a width, where the channels of a table or array are pixels, row by row
    body : whether the points are one body, whose place and heading should not matter; None judges
        by the format, or by how they move
    client : a `dask.distributed` client. Its workers read the files and keep the frames, and the
        recordings that come back can only be given to `HVGH.fit` and `HVGH.segment`
    """
    reader = Reader(
        fps,
        (channels,) if isinstance(channels, str) else channels,
        min_confidence,
        together,
        image,
        body,
    )
    if isinstance(paths, pd.DataFrame):
        name = "recording"
        return reader.finished(Poses.of_table(paths, name) or recordings_from_table(paths, name))
    files, notes = finding.files(paths)
    if client is None:
        recordings = reader.each(files, verbose)
    else:
        recordings = list(cluster.hold(client, reader.each, [file.absolute() for file in files]))
    names = _named_apart(recordings)
    recordings = [r.changed(name=name) for r, name in zip(recordings, names, strict=True)]
    return [r.changed(notes=(*r.notes, *notes)) for r in recordings[:1]] + recordings[1:]


@dataclass(frozen=True)
class Reader:
    """Gives the recordings in one file."""

    fps: float | None = None
    channels: Sequence[str] = ()
    min_confidence: float | None = None
    together: bool = False
    image: Sequence[int] = ()
    body: bool | None = None

    def __call__(self, path: Path) -> list[Recording]:
        require_positive("the frame rate", self.fps)
        with Source(path).faults():
            if path.is_dir():
                return self.finished(rosbag.read(Source(path)))
            if path.suffix.lower() in workbook.SUFFIXES:
                return self._sheets(workbook.sheets(path))
            return self._source(Source(path))

    def each(self, files: list[Path], verbose: bool = False) -> list[Recording]:
        def recordings() -> Iterator[Recording]:
            with Progress("Reading", len(files), verbose) as progress:
                for file in files:
                    yield from self(file)
                    progress.advance()

        return _spooled(recordings())

    def _source(self, source: Source) -> list[Recording]:
        return self.finished(formats.format_of(source).read(source))

    def _sheets(self, sheets: list[Source]) -> list[Recording]:
        """The fullest sheet, and any others that have the same channels."""
        found = {sheets[0].sheet: (first := self._source(sheets[0]))}
        for sheet in sheets[1:]:
            if sheet.head[:1] == sheets[0].head[:1]:
                found[sheet.sheet] = self._source(sheet)
                continue
            with suppress(KinemeError):  # a sheet of notes
                if {*(others := self._source(sheet))[0].channels} == {*first[0].channels}:
                    found[sheet.sheet] = others
        notes = tuple(f"left out sheet {x.sheet!r}" for x in sheets if x.sheet not in found)
        return [
            r.changed(name=f"{r.name}_{sheet}" if len(found) > 1 else r.name, notes=r.notes + notes)
            for sheet in sorted(found)
            for r in found[sheet]
        ]

    def finished(self, found: list[Recording] | Poses) -> list[Recording]:
        if isinstance(found, Poses):
            found = found.recordings(self.together, self.min_confidence)
        found = [r.only(*self.channels) for r in found] if self.channels else found
        for r in found if self.image else ():
            if len(self.image) != 2 or math.prod(self.image) != len(r.channels):
                raise r.fault(f"its {len(r.channels)} channels are not an image of {self.image}")
        found = (
            [r.changed(body=Body(image=tuple(self.image))) for r in found] if self.image else found
        )
        found = found if self.body is None else [self._with_body(r) for r in found]
        return [r.changed(fps=self.fps, times=None) for r in found] if self.fps else found

    def _with_body(self, recording: Recording) -> Recording:
        body = replace(recording.body or Body(), points_are_body=self.body)
        return recording.changed(body=body if self.body else replace(body, clouds=()))


def _spooled(recordings: Iterable[Recording]) -> list[Recording]:
    """With the frames in a temporary file, once there are too many to hold."""
    bare = []

    def frames() -> Iterator[np.ndarray]:
        for recording in recordings:
            bare.append(recording.changed(frames=None))
            yield recording.frames

    arrays = spool.stored(frames())
    return [recording.changed(frames=x) for recording, x in zip(bare, arrays, strict=True)]


def _named_apart(recordings: Sequence[Recording]) -> list[str]:
    """Names that clash gain their folder, then their file's ending, then a number."""
    names = [recording.name for recording in recordings]
    for attempt in ("{folder}/{name}", "{folder}/{name}{suffix}", "{folder}/{name}_{number}"):
        counts = Counter(names)
        for i, recording in enumerate(recordings):
            if counts[names[i]] > 1:
                file = Path(re.sub(r"\[[^/]*\]$", "", recording.source))
                folder, name = file.resolve().parent.name, recording.name
                names[i] = attempt.format(folder=folder, name=name, suffix=file.suffix, number=i)
    return names
