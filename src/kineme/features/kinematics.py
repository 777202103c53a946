"""Continuous features of a recording, free of where the body stands and which way it faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kineme.features import rotations
from kineme.recording import Body, Joint, Recording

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

    @property
    def travels(self) -> bool:
        return bool(self.body.root or self.body.position)

    def encode(self, recording: Recording, owner: str = "the model") -> np.ndarray:
        frames = recording.select(self.channels, owner)
        return self.features(frames, recording.fps, (recording.body or self.body).size)

    def features(self, frames: np.ndarray, fps: float | None, size: float) -> np.ndarray:
        """(T, F). No row depends on a later frame, so the first row's rates are missing."""
        body = self.body
        if len(self.plain) == len(self.channels):
            return frames
        parts = [frames[:, self.plain]]
        for joint in body.joints:
            features = rotations.encode(frames[:, self._columns(joint.channels)], joint.axes)
            parts.append(features * joint.reach)
        heading = np.zeros(len(frames))
        if body.root:
            root = self._rotation(frames, body.root)
            heading = rotations.heading(root)
            turn = np.radians(rotations.wrapped(np.diff(heading, prepend=np.nan)))
            parts += [rotations.columns(_yaw(-heading) @ root), turn * _travel_frames(fps)]
        if body.position:
            position = frames[:, self._columns(body.position)] / size
            step = np.einsum(
                "tij,tj->ti", _yaw(-heading), np.diff(position, axis=0, prepend=np.nan)
            )
            parts += [step[:, ::2] * _travel_frames(fps), position[:, 1]]
        return np.column_stack(parts)

    def _rotation(self, frames: np.ndarray, joint: Joint) -> np.ndarray:
        return rotations.matrices(frames[:, self._columns(joint.channels)], joint.axes)

    def decode(self, features: np.ndarray, fps: float) -> np.ndarray:
        """(T, D) in the recording's own channels, setting out from the origin."""
        rest, every = np.zeros((1, len(self.channels))), np.arange(len(features))
        return self.continued(rest, features[None], every, fps, self.body.size)[0]

    def continued(
        self,
        last: np.ndarray,
        features: np.ndarray,
        chosen: np.ndarray,
        fps: float | None,
        size: float,
    ) -> np.ndarray:
        """(N, chosen, D) frames from (N, H, F) features that carry on from (N, D) last frames.

        Of the angles that mean the same rotation, each takes those nearest to the last frame's.
        """
        if len(self.plain) == len(self.channels):
            return features[:, chosen]
        body, frames = self.body, last.repeat(len(chosen), axis=0)
        widths = [len(self.plain), *(rotations.width(joint.axes) for joint in body.joints)]
        flat = features[:, chosen].reshape(len(frames), -1)
        frames[:, self.plain], *joints, rest = np.split(flat, np.cumsum(widths), axis=1)
        angles = [
            (joint, rotations.decode(part / joint.reach, joint.axes))
            for joint, part in zip(body.joints, joints, strict=True)
        ]
        rates, heading = (
            features[:, :, sum(widths) :] / _travel_frames(fps),
            np.zeros(features.shape[:2]),
        )
        if body.root:
            start = rotations.heading(self._rotation(last, body.root))
            heading = start[:, None] + np.degrees(rates[:, :, 6].cumsum(axis=1))
            root = _yaw(heading[:, chosen].ravel()) @ rotations.from_columns(rest[:, :6])
            angles.append((body.root, rotations.angles(root, body.root.axes)))
        if body.position:
            x, y, z = self._columns(body.position)
            turned = _yaw(heading.ravel())[:, ::2, ::2].reshape(*heading.shape, 2, 2)
            ground = np.einsum("nhij,nhj->nhi", turned, rates[:, :, -3:-1]).cumsum(axis=1)
            frames[:, [x, z]] += size * ground[:, chosen].reshape(-1, 2)
            frames[:, y] = size * rest[:, -1]
        for joint, degrees in angles:
            columns = self._columns(joint.channels)
            frames[:, columns] = rotations.nearest(degrees, frames[:, columns])
        return frames.reshape(len(last), len(chosen), -1)

    def difference(self, actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Per channel, with angles compared the short way round."""
        difference = actual - predicted
        for joint in (*self.body.joints, *filter(None, [self.body.root])):
            columns = self._columns(joint.channels)
            near = predicted[..., columns]
            difference[..., columns] = rotations.nearest(actual[..., columns], near) - near
        return difference


def _travel_frames(fps: float | None) -> float:
    return TRAVEL_SECONDS * fps if fps else 1


def _yaw(degrees: np.ndarray) -> np.ndarray:
    return rotations.matrices(degrees[:, None], "y")
