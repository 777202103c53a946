"""Leave one suite out: choose the activity model's three prices on five, and score the sixth."""

import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from suites import REFERENCE, SUITES, jobs
from threadpoolctl import threadpool_limits

from kineme import HVGH, Recording, Settings, metrics
from kineme.activities.constants import Constants
from kineme.segmentation.training import Take, Training, Wishes

GRID = list(itertools.product((0.3, 0.45, 0.65), (0.2, 0.29, 0.4), (0.025, 0.05, 0.075)))
FREE = Wishes(None, None, None)


def errors(job, seed):
    """One fit of the units, then the second level at every point of the grid."""
    threadpool_limits(1)
    model = HVGH(job.fps, random_state=seed).fit(job.frames)
    recordings = (Recording(x, job.fps) for x in job.frames)
    takes = [Take(model.intake_.per_frame(r, 1.0), job.fps) for r in recordings]
    row = []
    for prices in GRID:
        settings, rng = Settings(activities=Constants(*prices)), np.random.default_rng(seed)
        training = Training(takes, FREE, FREE, settings, rng, map)
        activities, _ = training.activities(model.levels_.encoder, [], [], len(takes) > 1)
        model.levels_ = replace(model.levels_, activities=activities)
        found = np.concatenate([x.activities for x in model.segment(job.frames)])
        row.append(metrics.hamming_error(job.truth, found))
    return row


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        runs = {
            s: [pool.submit(errors, job, seed) for job in jobs(s) for seed in range(3)]
            for s in SUITES
        }
        table = pd.DataFrame({s: np.mean([x.result() for x in runs[s]], axis=0) for s in SUITES})
    ratios, held_out = table / pd.Series(REFERENCE), []
    for suite in SUITES:
        chosen = ratios.drop(columns=suite).mean(axis=1).idxmin()
        held_out.append(ratios.loc[chosen, suite])
        print(f"{suite}: prices {GRID[chosen]}, error {table.loc[chosen, suite]:.3f}")
    print(f"mean ratio, each suite left out: {np.mean(held_out):.2f}")
    print("mean ratio over the grid:", ratios.mean(axis=1).quantile([0, 0.5, 1]).round(2).tolist())
