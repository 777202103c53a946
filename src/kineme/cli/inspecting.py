"""`kineme inspect`."""

from pathlib import Path

import numpy as np

from kineme.io.reading import read_all
from kineme.recording import listing


def inspect(files: list[Path], fps: float | None) -> None:
    for recording in read_all(files, fps, verbose=True):
        rate = f"{recording.fps:g} fps" if recording.fps else "an unknown rate (give --fps)"
        print(f"{recording.name}: {len(recording)} frames at {rate}")
        print(f"  {len(recording.channels)} channels: {listing(recording.channels)}")
        print(f"  {np.isnan(recording.frames).mean():.1%} of values are missing")
        if recording.times is not None:
            print("  frames are unevenly timed, and are put on an even clock for fitting")
        for note in recording.notes:
            print(f"  {note}")
