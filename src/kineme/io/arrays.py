"""NumPy's .npy and .npz files."""

import io
import zipfile
from pathlib import Path

import numpy as np

from kineme.errors import KinemeError
from kineme.recording import Recording, listing

_DESCRIPTIVE = ("fps", "channels", "labels")


def read(path: Path) -> list[Recording]:
    """One recording from a (T, D) array, or N from an (N, T, D) one."""
    try:
        loaded = np.load(
            io.BytesIO(path.read_bytes()) if path.suffix.lower() == ".npz" else path,
            allow_pickle=False,
        )
        if isinstance(loaded, np.ndarray):
            frames, fps, channels = loaded, None, ()
        else:
            with loaded:
                frames = loaded[_frames_key(loaded.files, path)]
                fps = float(loaded["fps"].item()) if "fps" in loaded else None
                channels = tuple(loaded["channels"].astype(str)) if "channels" in loaded else ()
    except KinemeError:
        raise
    except (ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise KinemeError(f"{path}: is damaged, or not a plain NumPy array of numbers") from error
    if frames.ndim != 3 or not len(frames):
        return [Recording(frames, fps, channels, path.stem, source=str(path))]
    return [
        Recording(x, fps, channels, f"{path.stem}_{i}", source=f"{path}[{i}]")
        for i, x in enumerate(frames)
    ]


def _frames_key(keys: list[str], path: Path) -> str:
    candidates = ["frames"] if "frames" in keys else [k for k in keys if k not in _DESCRIPTIVE]
    if len(candidates) != 1:
        raise KinemeError(
            f"{path}: expected one array or 'frames', but found {listing(keys) or 'none'}"
        )
    return candidates[0]
