"""Plain words for a result that should not be trusted as it stands."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from kineme.segmentation.result import Segmentation


def doubts(found: Sequence[Segmentation], table: pd.DataFrame) -> Iterator[str]:
    """`table` has their detailed rows."""
    seconds = table["end_s"] - table["start_s"]
    blank = 1 - (table["end_frame"] - table["start_frame"]).sum() / sum(map(len, found))
    repeats, activities = table["unit"].value_counts(), table["activity"].nunique()
    if len(table) < 30:
        yield f"There are only {len(table)} units, too few to tell what repeats. Add recordings."
    if blank > 0.2:
        yield (
            f"{blank:.0%} of the frames have no data. `kineme inspect` shows what is missing; "
            "for tracked points, try a lower --min-confidence."
        )
    if activities == 1:
        yield (
            "Everything came out as one activity. If you expected more, ask for shorter ones with "
            "--activity-seconds, or give their number with --activities."
        )
    elif np.average(table["confidence"], weights=seconds) < 0.4:
        yield (
            "Confidence is low: the activities are much alike. Watch the examples before you rely "
            "on them, and merge those that are one with `kineme curate`."
        )
    if len(repeats) > 2 and (repeats < 3).mean() > 0.3:
        yield (
            f"{(repeats < 3).sum()} of the {len(repeats)} unit classes occur only once or twice, "
            "so they describe single moments. More data, or --max-units, would help."
        )
    spread = table.groupby("activity")["recording"].nunique()
    if len(found) > 1 and activities > 1 and (spread == 1).mean() > 0.7:
        yield (
            "Most activities occur in only one recording. If the recordings hold the same "
            "behaviour, the classes follow who was recorded, or how. Say who is who with "
            "--subjects, fit with --labels, or merge classes with `kineme curate`."
        )
    if (novel := np.average(table["novelty"] > 1, weights=seconds)) > 0.15:
        yield (
            f"{novel:.0%} of the time is unlike anything that the model was fitted to. It gets "
            "the nearest class, which may mean little. Fit a model to these recordings too."
        )
