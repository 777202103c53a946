"""Handing results back in the formats of other tools."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kineme import spool
from kineme.atomic import new_file
from kineme.errors import KinemeError, require_choice
from kineme.io.annotations import audacity, boris, elan
from kineme.io.finding import PathLike
from kineme.io.skeletons import write_bvh
from kineme.io.tidy import write_table
from kineme.recording import Recording
from kineme.segmentation.result import LEVELS, Segmentation, segment_table, stretches


def write(
    result: Segmentation | Sequence[Segmentation] | Recording,
    path: PathLike,
    *,
    per_frame: bool = False,
    level: str = "activity",
    overwrite: bool = False,
) -> None:
    """Write segmentations or motion, whole or not at all, in the format of the path's ending.

    Parameters
    ----------
    result : for .csv, .parquet and BORIS (.boris), any number of segmentations; for ELAN (.eaf)
        and Audacity (.txt), one. A `Recording` can be written as .bvh, .csv or .parquet
    per_frame : give a table one row per frame, rather than per unit
    level : "activity" or "unit", for Audacity, which holds only one
    overwrite : replace a file that is already there
    """
    require_choice("level", level, LEVELS)
    with new_file(Path(path), overwrite) as scratch:
        if isinstance(result, Recording):
            _write_motion(result, scratch)
        else:
            found = [result] if isinstance(result, Segmentation) else list(result)
            _write_labels(found, scratch, per_frame, level)


def _write_motion(recording: Recording, path: Path) -> None:
    if path.suffix.lower() == ".bvh":
        write_bvh(recording, path)
    elif path.suffix.lower() in (".csv", ".parquet"):
        table = pd.DataFrame(recording.frames, columns=recording.channels)
        if recording.fps:
            table.insert(0, "time_s", recording.seconds(), allow_duplicates=True)
        write_table(table, path)
    else:
        raise KinemeError(f"{path.name}: motion is written as .bvh, .csv or .parquet")


def _write_labels(found: list[Segmentation], path: Path, per_frame: bool, level: str) -> None:
    suffix = path.suffix.lower()
    if not found:
        raise KinemeError(f"{path.name}: there is nothing to write")
    if suffix in (".csv", ".parquet"):
        write_table(_frames(found) if per_frame else _units(found), path)
        return
    if suffix not in (".boris", ".eaf", ".txt"):
        raise KinemeError(
            f"{path.name}: labels are written as .csv, .parquet, .boris, .eaf or .txt"
        )
    if not all(each.fps for each in found):
        raise KinemeError(f"{path.name}: needs times, and the frame rate is unknown")
    tiers = {each.name: {x: stretches(each.to_frame(), x) for x in LEVELS} for each in found}
    if suffix == ".boris":
        boris.write(tiers, path)
    elif len(found) > 1:
        raise KinemeError(f"{path.name}: holds one recording, and {len(found)} were given")
    elif suffix == ".eaf":
        elan.write(tiers[found[0].name], path)
    else:
        audacity.write(tiers[found[0].name][level], path)


def _shared_keys(found: list[Segmentation]) -> list[str]:
    return [name for name in found[0].row_keys if all(name in x.row_keys for x in found)]


def _units(found: list[Segmentation]) -> pd.DataFrame:
    """With the keys of each unit's first frame."""
    keys = {
        name: np.concatenate([x.row_keys[name][x.starts] for x in found])
        for name in _shared_keys(found)
    }
    return segment_table(found).assign(**keys)


def _frames(found: list[Segmentation]) -> Iterator[pd.DataFrame]:
    shared = set(_shared_keys(found))
    for each in found:
        for rows in spool.blocks(len(each), 4):
            yield each.per_frame(rows).drop(columns=list(each.row_keys.keys() - shared))
