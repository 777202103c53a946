"""`kineme stream`: rows of numbers on standard input, JSON lines on standard output."""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kineme.errors import KinemeError
from kineme.io.delimited import MISSING
from kineme.io.models import load
from kineme.io.source import cells
from kineme.recording import listing
from kineme.segmentation.hvgh import HVGH


def stream(path: Path, fps: float | None) -> None:
    model = load(path, HVGH)
    live, count = model.stream(fps), 0
    named = {level: model.curations_[level].named for level in model.curations_}

    def shown(level: str, number: int) -> Any:
        return None if number < 0 else named.get(level, {}).get(number, number)

    def final(frame: int, unit: int, activity: int) -> dict[str, Any] | None:
        labels = {"unit": shown("unit", unit), "activity": shown("activity", activity)}
        return {"frame": frame, **labels} if frame >= 0 else None

    print(f"Labels are final after {live.lag} frames.", file=sys.stderr, flush=True)
    for count, frame in enumerate(_frames(model.kinematics_.channels), 1):  # noqa: B007
        now = live.update(frame)
        line = {
            "frame": now.frame,
            "unit": shown("unit", now.unit),
            "phase": _rounded(now.phase),
            "activity": shown("activity", now.activity),
            "next_unit": shown("unit", now.next_unit),
            "seconds_to_next": _rounded(now.seconds_to_next),
            "final": final(now.frame - live.lag, now.final_unit, now.final_activity),
        }
        print(json.dumps(line), flush=True)
    units, activities = (x.tolist() for x in live.finish())
    for frame_number, labels in enumerate(zip(units, activities, strict=True), count - len(units)):
        print(json.dumps({"final": final(frame_number, *labels)}))


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 3)


def _frames(channels: tuple[str, ...]) -> Iterator[np.ndarray]:
    """With a header, columns are matched by name and any others are ignored."""
    separator, width, columns = "", len(channels), list(range(len(channels)))
    for number, line in enumerate(sys.stdin, 1):
        if not (line := line.removeprefix("\ufeff")).strip():
            continue
        first, separator = not separator, separator or next((x for x in "\t;," if x in line), " ")
        row = cells(line, separator)
        if first and set(row) >= set(channels):
            width, columns = len(row), [row.index(name) for name in channels]
            continue
        try:
            if len(row) != width:
                raise ValueError(f"it has {len(row)} values")
            yield np.array(
                ["nan" if row[i] in MISSING else row[i].replace(",", ".") for i in columns], float
            )
        except ValueError as error:
            raise KinemeError(
                f"standard input: line {number} is neither {width} numbers nor a header that has "
                f"{listing(channels)} ({error})"
            ) from error
