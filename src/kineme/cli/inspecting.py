"""`kineme inspect`."""

from collections.abc import Iterable

import numpy as np

from kineme import spool
from kineme.features import channels
from kineme.features.kinematics import Kinematics
from kineme.recording import Recording, listing
from kineme.sampling import excerpt
from kineme.segmentation.checks import FEWEST_FRAMES


def inspect(recordings: Iterable[Recording]) -> None:
    for recording in recordings:
        rate = f"{recording.fps:g} fps" if recording.fps else "an unknown rate (give --fps)"
        print(f"{recording.name}: {len(recording)} frames at {rate}")
        print(f"  {len(recording.channels)} channels: {listing(recording.channels)}")
        rows = spool.blocks(*recording.frames.shape)
        missing = sum(np.isnan(recording.frames[x]).sum(axis=0) for x in rows) / len(recording)
        print(f"  {np.mean(missing):.1%} of values are missing")
        if mostly := np.array(recording.channels)[np.greater(missing, 0.5)].tolist():
            print(f"  missing more often than not: {listing(mostly)}")
        sample = excerpt([recording], max(2**22 // len(recording.channels), 64), 16)
        kinematics = Kinematics.fit(sample)
        if meaning := kinematics.body.summary():
            print(f"  understood as {meaning}")
        if len(recording) >= FEWEST_FRAMES:
            _, remarks = channels.weigh(kinematics, [kinematics.encode(x) for x in sample], 1)
            for sentence in channels.sentences(remarks):
                print(f"  {sentence}")
        if recording.times is not None:
            print("  frames are unevenly timed, and are put on an even clock for fitting")
        for note in recording.notes:
            print(f"  {note}")
