"""Continuous features of a recording, free of where the body stands and which way it faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kineme.features import rotations
from kineme.recording import Body, Recording

TRAVEL_SECONDS = 0.25
"""Rates are the ground covered in this time, comparable to a change of pose."""


@dataclass(frozen=True)
class Kinematics:
    """The features are: plain channels, each joint, the root's tilt and turn, its travel."""

    channels: tuple[str, ...]
    body: Body

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.channels)}

    def _columns(self, names: tuple[str, ...]) -> list[int]:
        return [self._index[name] for name in names]

    @cached_property
    def plain(self) -> list[int]:
        """The channels of unknown meaning, which are used as they are."""
        joints = [*self.body.joints, *filter(None, [self.body.root])]
        known = {*self.body.position, *(name for joint in joints for name in joint.channels)}
        return [i for i, name in enumerate(self.channels) if name not in known]

    def encode(self, recording: Recording, owner: str = "the model") -> np.ndarray:
        """(T, F). No row depends on a later frame, so the first row's rates are missing."""
        frames, body = recording.select(self.channels, owner), self.body
        if len(self.plain) == len(self.channels):
            return frames
        parts = [frames[:, self.plain]]
        for joint in body.joints:
            features = rotations.encode(frames[:, self._columns(joint.channels)], joint.axes)
            parts.append(features * joint.reach)
        per_frame = TRAVEL_SECONDS * (recording.fps or 1 / TRAVEL_SECONDS)
        heading = np.zeros(len(frames))
        if body.root:
            root = rotations.matrices(frames[:, self._columns(body.root.channels)], body.root.axes)
            heading = rotations.heading(root)
            turn = (np.diff(heading, prepend=np.nan) + 180) % 360 - 180
            parts += [rotations.columns(_yaw(-heading) @ root), np.radians(turn) * per_frame]
        if body.position:
            position = frames[:, self._columns(body.position)] / (recording.body or body).size
            step = np.einsum(
                "tij,tj->ti", _yaw(-heading), np.diff(position, axis=0, prepend=np.nan)
            )
            parts += [step[:, ::2] * per_frame, position[:, 1]]
        return np.column_stack(parts)

    def decode(self, features: np.ndarray, fps: float) -> np.ndarray:
        """(T, D) in the recording's own channels, setting out from the origin."""
        body, frames = self.body, np.empty((len(features), len(self.channels)))
        widths = [len(self.plain), *(rotations.width(joint.axes) for joint in body.joints)]
        frames[:, self.plain], *joints, rest = np.split(features, np.cumsum(widths), axis=1)
        for joint, part in zip(body.joints, joints, strict=True):
            frames[:, self._columns(joint.channels)] = rotations.decode(
                part / joint.reach, joint.axes
            )
        per_frame = TRAVEL_SECONDS * fps
        yaw = _yaw(np.zeros(len(frames)))
        if body.root:
            yaw = _yaw(np.degrees(rest[:, 6].cumsum() / per_frame))
            root = yaw @ rotations.from_columns(rest[:, :6])
            frames[:, self._columns(body.root.channels)] = rotations.angles(root, body.root.axes)
        if body.position:
            position = (
                np.einsum("tij,tj->ti", yaw[:, :, ::2], rest[:, -3:-1]).cumsum(axis=0) / per_frame
            )
            position[:, 1] = rest[:, -1]
            frames[:, self._columns(body.position)] = position * body.size
        return frames


def _yaw(degrees: np.ndarray) -> np.ndarray:
    return rotations.matrices(degrees[:, None], "y")
