"""Acclaim motion (.amc), with its skeleton (.asf) when one lies beside it."""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kineme.errors import KinemeError, KinemeWarning
from kineme.recording import Body, Joint, Recording

USUAL_FPS = 120.0
_ROOT = ["tx", "ty", "tz", "rx", "ry", "rz"]
_GUESSED = {1: ["rx"], 2: ["rx", "rz"], 3: ["rx", "ry", "rz"], 6: _ROOT}


@dataclass
class Skeleton:
    freedoms: dict[str, list[str]] = field(default_factory=lambda: {"root": _ROOT})
    axis_order: dict[str, str] = field(default_factory=dict)
    length: dict[str, float] = field(default_factory=dict)
    children: dict[str, list[str]] = field(default_factory=dict)

    def reach(self, bone: str) -> float:
        """The longest chain of bones that starts with this one."""
        return self.length.get(bone, 0) + max(
            map(self.reach, self.children.get(bone, [])), default=0
        )


def read(path: Path) -> list[Recording]:
    text = path.read_text("utf-8-sig")
    values, widths = _motion(text, path)
    notes = [f"AMC does not state its rate; {USUAL_FPS:g} fps is assumed"]
    if beside := _skeleton_file(path):
        skeleton = _skeleton(beside)
        for bone, width in widths.items():
            if len(skeleton.freedoms.get(bone, [])) != width:
                raise KinemeError(
                    f"{path}: bone {bone!r} has {width} values, unlike in {beside.name}"
                )
    else:
        skeleton = Skeleton(
            {bone: _GUESSED.get(n, list(map(str, range(n)))) for bone, n in widths.items()}
        )
        notes.append("no .asf skeleton lies beside it, so all joints weigh the same")
    # Channels are numbered within a bone, so that they match with or without the skeleton.
    named = {b: {dof: f"{b}_{i}" for i, dof in enumerate(skeleton.freedoms[b])} for b in widths}
    channels = tuple(name for bone in named.values() for name in bone.values())
    if re.search(r"(?im)^\s*:radians", text[:4096]):
        turning = [dof.startswith("r") for bone in named.values() for dof in bone]
        values[:, turning] = np.degrees(values[:, turning])
        notes.append("its radians were converted to degrees")
    position = tuple(filter(None, map(named.get("root", {}).get, _ROOT[:3])))
    position = position if len(position) == 3 else ()
    size = (
        skeleton.reach("root")
        or (abs(np.median(values[:, channels.index(position[1])])) if position else 0)
        or 1.0
    )
    joints = {}
    for bone, names in named.items():
        if axes := [x for x in skeleton.axis_order.get(bone, "xyz") if f"r{x}" in names]:
            reach = skeleton.reach(bone) / size or 1.0
            joints[bone] = Joint(tuple(names[f"r{x}"] for x in axes), "".join(axes), reach)
    root = joints.pop("root") if "root" in joints and len(joints["root"].axes) == 3 else None
    body = Body(tuple(joints.values()), root, position, float(size))
    return [Recording(values, USUAL_FPS, channels, path.stem, body, str(path), tuple(notes))]


def _motion(text: str, path: Path) -> tuple[np.ndarray, dict[str, int]]:
    """The values of every complete frame, and how many of them each bone has."""
    if "#" in text:
        text = re.sub(r"#.*", "", text)
    _, *frames = re.split(r"\n[ \t]*\d+[ \t]*(?=\n|$)", "\n" + text)
    if not frames:
        raise KinemeError(f"{path}: holds no AMC frames")
    widths = {row[0]: len(row) - 1 for row in map(str.split, frames[0].splitlines()) if row}
    size = sum(widths.values()) + len(widths)
    if len(frames) > 1 and len(frames[-1].split()) < size:
        warnings.warn(f"{path}: its last frame is cut short, and was left out", KinemeWarning, 2)
        frames.pop()
    try:
        return _uniform(frames, widths), widths
    except ValueError:
        return np.array(
            [_frame(x, widths, f"{path}: frame {i}") for i, x in enumerate(frames)]
        ), widths


def _uniform(frames: list[str], widths: dict[str, int]) -> np.ndarray:
    """One pass of NumPy's parser, for the usual file that lists its bones alike in every frame."""
    if not any(widths.values()):
        raise ValueError("no values")
    longest = max(map(len, widths)) + 1
    row = [
        part
        for i, n in enumerate(widths.values())
        for part in ((f"bone{i}", f"U{longest}"), (f"values{i}", float, (n,)))
    ]
    table = np.loadtxt([x.replace("\n", " ") for x in frames], row, comments=None, ndmin=1)
    if len(table) != len(frames) or any(
        (table[f"bone{i}"] != b).any() for i, b in enumerate(widths)
    ):
        raise ValueError("the bones change places")
    return np.hstack([table[f"values{i}"] for i in range(len(widths))])


def _frame(text: str, widths: dict[str, int], where: str) -> list[float]:
    rows = {row[0]: row[1:] for row in map(str.split, text.splitlines()) if row}
    if unlike := [b for b in {**widths, **rows} if len(rows.get(b, [])) != widths.get(b)]:
        raise KinemeError(f"{where} differs from the first in bone {unlike[0]!r}")
    try:
        return [float(value) for bone in widths for value in rows[bone]]
    except ValueError as error:
        raise KinemeError(f"{where}: {error}") from error


def _skeleton_file(motion: Path) -> Path | None:
    """The .asf of the same name or subject (13.asf for 13_29.amc)."""
    stems = (motion.stem, motion.stem.split("_")[0])
    candidates = (motion.with_name(stem + suffix) for stem in stems for suffix in (".asf", ".ASF"))
    return next(filter(Path.is_file, candidates), None)


def _skeleton(path: Path) -> Skeleton:
    skeleton, section, bone = Skeleton(), "", "root"
    try:
        for line in path.read_text("utf-8-sig").splitlines():
            key, *values = line.partition("#")[0].split() or [""]
            lower = [value.lower() for value in values]
            if key.startswith(":"):
                section = key.lower()
                bone = "root"
            elif section == ":hierarchy" and values:
                skeleton.children.setdefault(key, []).extend(values)
            elif section in (":root", ":bonedata"):
                match key.lower():
                    case "name":
                        bone = values[0]
                    case "order" | "dof":
                        skeleton.freedoms[bone] = lower
                        skeleton.axis_order[bone] = "".join(x[1:] for x in lower if x[0] == "r")
                    case "length":
                        skeleton.length[bone] = abs(float(values[0]))
        below = [child for children in skeleton.children.values() for child in children]
        if len(set(below)) < len(below) or "root" in below:
            raise ValueError("its hierarchy is not a tree")
        for bone in skeleton.children:
            skeleton.reach(bone)
    except (ValueError, IndexError, RecursionError) as error:
        raise KinemeError(f"{path}: is not an ASF skeleton ({error})") from error
    return skeleton
