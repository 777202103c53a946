"""The model file: a zip of one JSON document and plain arrays. Loading runs no code from it."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kineme.atomic import new_file
from kineme.errors import KinemeError

FORMAT_VERSION = 2
MANIFEST = "kineme.json"


def write(path: Path, content: Any) -> None:
    """Store nested dataclasses, dicts, sequences, arrays and JSON values."""
    if path.exists() and not _is_model(path):
        raise KinemeError(f"{path}: exists and is not a kineme model, so it was left as it is")
    arrays: list[np.ndarray] = []
    manifest = {"format_version": FORMAT_VERSION, "content": _encode(content, arrays)}
    with new_file(path, overwrite=True) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal models are equal files.
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))
        for i, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{i}.npy"), "w") as stream:
                np.save(stream, array, allow_pickle=False)


def read(path: Path, types: Iterable[type], build: Callable[[Any, int], Any]) -> Any:
    """`build` of what `write` stored, and its version. Only the `types` can be made."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            manifest = json.loads(archive.read(MANIFEST))
            if (version := manifest["format_version"]) in range(1, FORMAT_VERSION + 1):
                known = {kind.__name__: kind for kind in types}
                return build(_decode(manifest["content"], archive, known), version)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise KinemeError(f"{path}: cannot be read ({error.strerror})") from error
    except Exception as error:
        raise KinemeError(f"{path}: is damaged or not a kineme model ({error})") from error
    raise KinemeError(
        f"{path}: has format version {version}, and this kineme reads up to {FORMAT_VERSION}; "
        "upgrade kineme"
    )


def digest(content: Any) -> str:
    """Equal for whatever `write` would store alike."""
    arrays: list[np.ndarray] = []
    total = hashlib.sha256(json.dumps(_encode(content, arrays)).encode())
    for array in arrays:
        total.update(array.tobytes())
    return total.hexdigest()


def _is_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return path.is_file() and path.stat().st_size == 0
    with zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if is_dataclass(value):
        items = {field.name: _encode(getattr(value, field.name), arrays) for field in fields(value)}
        return {"type": type(value).__name__, "fields": items}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, archive: zipfile.ZipFile, types: dict[str, type]) -> Any:
    match node:
        case {"array": index}:
            return np.load(io.BytesIO(archive.read(f"{index}.npy")), allow_pickle=False)
        case {"type": name, "fields": items}:
            return types[name](**_decode({"dict": items}, archive, types))
        case {"dict": items}:
            return {key: _decode(item, archive, types) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_decode(items, archive, types))
        case list():
            return [_decode(item, archive, types) for item in node]
    return node
