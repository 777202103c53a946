"""BORIS: its projects (.boris), and its tabular and aggregated exports.

Times are taken in seconds, never from frame numbers, since an observation may have several rates.
"""

import csv
import json
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import pandas as pd

from kineme.io.source import Source

_COLUMNS = {
    "observation id": "recording",
    **dict.fromkeys(("media file", "media file path", "media file name"), "media"),
    "subject": "tier",
    "behavior": "label",
    **dict.fromkeys(("status", "behavior type"), "status"),
    "time": "time",
    "start (s)": "start_s",
    "stop (s)": "end_s",
}


def _header(source: Source) -> tuple[int, str] | None:
    """Its line and its separator."""
    for i, line in enumerate(source.head):
        for separator in "\t;,":
            if {"subject", "behavior"} <= {x.strip('" \n').lower() for x in line.split(separator)}:
                return i, separator
    return None


def claims(source: Source) -> bool:
    return source.suffix == ".boris" or _header(source) is not None


def read(source: Source) -> pd.DataFrame:
    if source.suffix == ".boris":
        return _paired(_project_events(source), source)
    top, separator = _header(source) or (0, "")
    rows = list(csv.reader(source.lines(), delimiter=separator, skipinitialspace=True))
    names = [_COLUMNS.get(cell.strip().lower()) for cell in rows[min(top, len(rows) - 1)]]
    filled = [
        dict(zip(names, map(str.strip, row), strict=False)) for row in rows[top + 1 :] if any(row)
    ]
    table = pd.DataFrame(
        filled, columns=list(dict.fromkeys(filter(None, names))), dtype=object
    ).fillna("")
    times = ["time"] if "time" in table else ["start_s", "end_s"]
    if not {*times, "label", "tier", "status"} <= {*table}:
        raise source.fault("needs a Time and a Status, or a Start (s), Stop (s) and Behavior type")
    table = table[table["status"].str.upper() != "POINT"].copy()
    for name in times:
        table[name] = pd.to_numeric(table[name].str.replace(",", "."), "coerce").astype(float)
        if table[name].isna().any():
            label = table["label"][table[name].isna()].iloc[0]
            raise source.fault(f"an event of {label!r} has no time in seconds")
    if "recording" not in table:
        above = (row[1] for row in rows[:top] if len(row) > 1 and row[0] == "Observation id")
        table["recording"] = next(above, "")
    if "media" in table:
        table["media"] = [PureWindowsPath(path).stem for path in table["media"]]
    return _paired(table, source) if "time" in table else table.drop(columns="status")


def _project_events(source: Source) -> pd.DataFrame:
    with source.text() as stream, source.decoding("a BORIS project"):
        project = json.load(stream)
        states = {x["code"] for x in project["behaviors_conf"].values() if "State" in x["type"]}
        rows = []
        for name, observation in project["observations"].items():
            files = (observation.get("file") or {}).get("1") or [""]
            for time, subject, code, *_ in observation["events"]:
                if code in states:
                    rows.append((name, PureWindowsPath(files[0]).stem, subject, code, float(time)))
    return pd.DataFrame(rows, columns=["recording", "media", "tier", "label", "time"])


def _paired(events: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Events of one subject and behaviour start it and stop it in turn."""
    begun: dict[tuple[str, ...], dict] = {}
    rows = []
    for event in events.sort_values("time", kind="stable").to_dict("records"):
        key, time = (event["recording"], event["tier"], event["label"]), event.pop("time")
        status = event.pop("status", "").upper()
        if key in begun:
            rows.append({**begun.pop(key), "end_s": time})
        elif status == "STOP":
            raise source.fault(f"{event['label']!r} stops at {time:g} s without having started")
        else:
            begun[key] = {**event, "start_s": time}
    for event in begun.values():
        source.warn(f"left out {event['label']!r} from {event['start_s']:g} s: it never stops")
    return pd.DataFrame(
        rows, columns=[*events.columns.difference(["time", "status"]), "start_s", "end_s"]
    )


def write(recordings: Mapping[str, Mapping[str, pd.DataFrame]], path: Path) -> None:
    """A project with an observation for each recording, in which each level is a subject."""
    observations, subjects, codes = {}, {}, dict[str, dict]()
    for name, levels in recordings.items():
        events = []
        for level, table in levels.items():
            subjects[level] = {"key": "", "name": level, "description": ""}
            for start, end, label in table[["start_s", "end_s", "label"]].itertuples(index=False):
                code = f"{level} {label}" if str(label).isdigit() else label
                codes[code] = dict.fromkeys(("key", "description", "category", "excluded"), "")
                codes[code] |= {
                    "type": "State event",
                    "code": code,
                    "modifiers": {},
                    "coding map": "",
                }
                # BORIS refuses two events of one behaviour at one time, so each stops a tick early.
                times = round(start, 3), round(max(end - 0.001, start + 0.001), 3)
                events += [[time, level, code, "", ""] for time in times]
        observations[name] = {
            **{"type": "LIVE", "file": {}, "date": "1970-01-01T00:00:00", "description": ""},
            **{"time offset": 0.0, "independent_variables": {}, "scan_sampling_time": 0},
            "events": sorted(events, key=lambda event: event[0]),
        }
    project = {
        **{"project_format_version": "7.0", "project_name": "kineme", "time_format": "s"},
        **{"project_date": "1970-01-01T00:00:00", "project_description": ""},
        "subjects_conf": dict(enumerate(subjects.values())),
        "behaviors_conf": dict(enumerate(codes.values())),
        "observations": observations,
        **{"behavioral_categories": [], "independent_variables": {}, "converters": {}},
        **{"coding_map": {}, "behaviors_coding_map": []},
    }
    path.write_text(json.dumps(project))
