"""Writing that leaves either the whole file or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them have been written."""
    with TemporaryDirectory(prefix=".kineme-", dir=folder) as scratch:
        yield Path(scratch)
        files = sorted(Path(scratch).iterdir())
        for file in files:
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        for file in files:
            file.replace(folder / file.name)
