"""The one data type that readers produce and estimators consume."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kineme.errors import KinemeError, require_positive

LARGEST_VALUE = 1e15
"""Squares of larger values overflow the single-precision kernels."""


@dataclass(frozen=True)
class Joint:
    """Channels that hold the Euler angles of one rotation, in degrees.

    `axes` has one letter per channel, in the order of rotation: lower case about fixed axes, upper
    case about moving ones, as in SciPy. `reach` is the share of the body's size that it swings.
    """

    channels: tuple[str, ...]
    axes: str
    reach: float = 1.0


@dataclass(frozen=True)
class Body:
    """What a recording's channels mean, where the format says so. The y axis points up."""

    joints: tuple[Joint, ...] = ()
    root: Joint | None = None  # the whole body's orientation in the room
    position: tuple[str, ...] = ()  # the root's x, y and z
    size: float = 1.0  # in the units of `position`


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames of one continuous capture, as the file holds them.

    Attributes
    ----------
    frames : (T, D) array, NaN where a value is missing
    fps : frames per second, or None when unknown
    channels : D names, numbered from "0" when there are none
    name : identifies the recording in results
    body : which channels are joint rotations, if that is known
    source : the file that it came from
    notes : what the reader assumed or left out
    times : (T,) seconds from the first frame, only where frames are unevenly spaced
    """

    frames: np.ndarray = field(repr=False)
    fps: float | None = None
    channels: tuple[str, ...] = field(default=(), repr=False)
    name: str = "recording"
    body: Body | None = field(default=None, repr=False)
    source: str = ""
    notes: tuple[str, ...] = ()
    times: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        frames = self._numbers()
        channels = tuple(map(str, self.channels)) or _numbered(frames.shape[1])
        object.__setattr__(self, "frames", frames)
        object.__setattr__(self, "channels", channels)
        require_positive(f"{self.origin}: the frame rate", self.fps)
        if len(channels) != frames.shape[1]:
            raise self.fault(f"has {frames.shape[1]} channels but {len(channels)} channel names")
        if repeated := [name for name, count in Counter(channels).items() if count > 1]:
            raise self.fault(f"has more than one channel named {listing(repeated)}")
        extremes = np.fmin.reduce(frames, axis=None), np.fmax.reduce(frames, axis=None)
        if np.isnan(extremes[0]):
            raise self.fault("every value is missing")
        if np.abs(extremes).max() > LARGEST_VALUE:
            frame, channel = np.argwhere(np.abs(frames) > LARGEST_VALUE)[0]
            kind = "infinite" if np.isinf(frames[frame, channel]) else f"beyond {LARGEST_VALUE:g}"
            raise self.fault(f"frame {frame} of channel {channels[channel]!r} is {kind}")

    def _numbers(self) -> np.ndarray:
        try:
            frames = np.asarray(self.frames)
            if frames.dtype.kind in "cmMV":
                raise TypeError(f"their type is {frames.dtype}")
            frames = frames if frames.dtype in (np.float32, np.float64) else frames.astype(float)
        except (TypeError, ValueError) as error:
            raise self.fault(f"the frames are not a table of numbers ({error})") from error
        if frames.ndim not in (1, 2):
            raise self.fault(f"expected frames x channels, got an array of shape {frames.shape}")
        if frames.size == 0:
            raise self.fault(f"is empty: it has shape {frames.shape}")
        return frames.reshape(len(frames), -1)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def origin(self) -> str:
        return self.source or self.name

    def fault(self, cause: str) -> KinemeError:
        return KinemeError(f"{self.origin}: {cause}")

    def select(self, channels: tuple[str, ...], owner: str) -> np.ndarray:
        """The frames with `owner`'s channels, matched by name, or by order if either has none."""
        if self.channels == channels:
            return self.frames
        if _numbered(len(channels)) in (self.channels, channels) and len(channels) == len(
            self.channels
        ):
            return self.frames
        column = {name: i for i, name in enumerate(self.channels)}
        lacking = [name for name in channels if name not in column]
        extra = sorted(column.keys() - set(channels), key=column.__getitem__)
        if lacking or extra:
            parts = [
                f"{what} {listing(x)}" for what, x in (("lacks", lacking), ("adds", extra)) if x
            ]
            raise self.fault(
                f"its {len(column)} channels differ from the {len(channels)} of {owner}: "
                f"it {' and '.join(parts)}"
            )
        return self.frames[:, [column[name] for name in channels]]


def listing(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
