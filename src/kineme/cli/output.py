"""A command's output folder, in which nothing is replaced that could not be made again."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from kineme.atomic import staging
from kineme.errors import KinemeError
from kineme.recording import Recording, listing

RECEIPT = ".kineme-run.json"


def fingerprint(recordings: list[Recording], settings: object) -> str:
    """Equal for runs that give equal results."""
    digest = hashlib.sha256(repr((version("kineme"), settings)).encode())
    for recording in recordings:
        digest.update(
            repr((recording.name, recording.fps, recording.channels, recording.body)).encode()
        )
        digest.update(recording.frames.tobytes())
        digest.update(b"" if recording.times is None else recording.times.tobytes())
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class Output:
    """A receipt records each run and its files, so the same run may be repeated in place."""

    folder: Path
    names: tuple[str, ...]
    run: str
    overwrite: bool

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder for the files. A folder that will not do is refused before any work."""
        missing = [x for x in (self.folder, *self.folder.parents) if not x.exists()]
        try:
            self._refuse_to_clobber(self.names)
            self.folder.mkdir(parents=True, exist_ok=True)
            with staging(self.folder) as scratch:
                yield scratch
                stamps = {path.name: self._stamp(path) for path in sorted(scratch.iterdir())}
                self._refuse_to_clobber(stamps)  # another run may have finished meanwhile
                earlier = self._receipt()
                kept = {name: x for name, x in earlier.items() if x.startswith(self.run)}
                (scratch / RECEIPT).write_text(json.dumps(kept | stamps))
        except OSError as error:
            raise KinemeError(f"{self.folder}: cannot be written ({error.strerror})") from error
        finally:
            for folder in missing:
                with suppress(OSError):  # it holds the results
                    folder.rmdir()
        print(f"Wrote {listing(list(stamps), 8).replace(chr(39), '')} to {self.folder}")

    def _stamp(self, path: Path) -> str:
        return f"{self.run}:{file_digest(path)}"

    def _receipt(self) -> dict[str, str]:
        try:
            return {k: str(x) for k, x in json.loads((self.folder / RECEIPT).read_bytes()).items()}
        except (FileNotFoundError, ValueError, AttributeError):
            return {}

    def _refuse_to_clobber(self, names: Iterable[str]) -> None:
        stamps = self._receipt()
        for path in (self.folder / name for name in names):
            if path.exists() and not self.overwrite and self._stamp(path) != stamps.get(path.name):
                raise KinemeError(
                    f"{path}: exists, and was edited or came from another run; "
                    "choose another --out, or add --overwrite"
                )
