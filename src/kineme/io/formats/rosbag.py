"""Joint states and IMUs from ROS 1 and 2 bags and from MCAP."""

from array import array
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kineme.errors import optional
from kineme.io.source import Source
from kineme.recording import Recording, listing
from kineme.tables import timestamps

SUFFIXES = (".bag", ".mcap", ".db3")
JOINTS, IMU = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Imu"
_IMU_FIELDS = {"orientation": "xyzw", "angular_velocity": "xyz", "linear_acceleration": "xyz"}


@dataclass
class _Stream:
    """The messages of one topic that have the same fields."""

    stamps: array = field(default_factory=lambda: array("q"))
    arrivals: array = field(default_factory=lambda: array("q"))
    values: array = field(default_factory=lambda: array("d"))

    def ordered(self, by_stamp: bool) -> tuple[np.ndarray, np.ndarray]:
        times = np.array(self.stamps if by_stamp else self.arrivals)
        order = times.argsort(kind="stable")
        return times[order], np.array(self.values).reshape(len(times), -1)[order]


def read(source: Source) -> list[Recording]:
    highlevel = optional("rosbags.highlevel", "rosbags", source)
    typesys = optional("rosbags.typesys", "rosbags", source)
    streams: dict[tuple[str, ...], _Stream] = {}
    known = typesys.get_typestore(typesys.Stores.LATEST)
    with (
        source.decoding("a ROS bag"),
        highlevel.AnyReader([source.path], default_typestore=known) as bag,
    ):
        wanted = [x for x in bag.connections if x.msgtype in (JOINTS, IMU)]
        others = sorted({x.topic for x in bag.connections} - {x.topic for x in wanted})
        several = len({x.topic for x in wanted if x.msgtype == JOINTS}) > 1
        for connection, arrival, raw in bag.messages(wanted) if wanted else ():
            message, topic = bag.deserialize(raw, connection.msgtype), connection.topic.strip("/")
            if connection.msgtype == IMU:
                fields = _imu(message, f"{topic}.")
            else:
                fields = _joints(message, f"{topic}." if several else "")
            if fields:
                stream = streams.setdefault(names := tuple(sorted(fields)), _Stream())
                stream.stamps.append(
                    message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
                )
                stream.arrivals.append(arrival)
                stream.values.extend(fields[name] for name in names)
    if not streams:
        raise source.fault(f"has no JointState or Imu messages, only {listing(others) or 'none'}")
    notes = [f"left out the topics {listing(others)}"] * bool(others)
    return [_merged(streams, notes, source)]


def _joints(message: Any, prefix: str) -> dict[str, float]:
    return {
        f"{prefix}{joint}.{name}": value
        for name in ("position", "velocity", "effort")
        for joint, value in zip(message.name, getattr(message, name).tolist(), strict=False)
    }


def _imu(message: Any, prefix: str) -> dict[str, float]:
    """A covariance that begins with -1 marks a field that the sensor does not have."""
    return {
        f"{prefix}{name}.{axis}": getattr(getattr(message, name), axis)
        for name, axes in _IMU_FIELDS.items()
        for axis in axes
        if getattr(message, f"{name}_covariance")[0] != -1
    }


def _merged(streams: dict[tuple[str, ...], _Stream], notes: list[str], source: Source) -> Recording:
    """On the clock of the stream with the most values; the rest hold their latest for a while."""
    offsets = [np.median(np.subtract(x.arrivals, x.stamps)) for x in streams.values()]
    by_stamp = np.ptp(offsets) < 1e9 and all(np.diff(x.stamps).all() for x in streams.values())
    tables = {names: stream.ordered(bool(by_stamp)) for names, stream in streams.items()}
    leader = max(tables, key=lambda names: tables[names][1].size)
    clock = np.unique(np.concatenate([t for names, (t, _) in tables.items() if leader[0] in names]))
    columns: dict[str, np.ndarray] = {}
    for names, (times, values) in tables.items():
        latest = times.searchsorted(clock, "right") - 1
        patience = 3 * np.median(np.diff(times)) if len(times) > 1 else 0
        fresh = (latest >= 0) & (clock - times[latest] <= (0 if leader[0] in names else patience))
        for name, column in zip(names, values.T, strict=True):
            columns.setdefault(name, np.full(len(clock), np.nan))[fresh] = column[latest[fresh]]
    if empty := sorted(name for name, column in columns.items() if np.isnan(column).all()):
        notes.append(f"left out the empty fields {listing(empty)}")
    if len(tables) > 1:
        notes.append(f"its topics are put on the clock of {leader[0]!r}")
    channels = tuple(sorted(columns.keys() - set(empty)))
    frames = np.array([columns[name] for name in channels]).T
    fps, uneven = timestamps.rate((clock - clock[0]) / 1e9)
    return Recording(frames, fps, channels, source.name, None, str(source), tuple(notes), uneven)
