"""Activity error and CPU time of kineme and its peers on the labelled suites, on one core."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from suites import REFERENCE, SUITES, error, jobs

from kineme import HVGH, metrics, synthetic

PEERS = ("time2state", "e2usd", "hdp_hsmm", "autoplait", "clap", "hmmlearn", "ruptures")


def run_kineme(suite, seed):
    rows, seconds = [], 0
    for job in jobs(suite):
        start = time.process_time()
        model = HVGH(random_state=seed).fit(job.recordings())
        seconds += time.process_time() - start
        units, activities, confidence = (
            np.concatenate([getattr(x, name) for x in model.segmentations_])
            for name in ("units", "activities", "confidence")
        )
        known = job.truth != ""
        right = metrics.matched(job.truth[known], activities[known])
        rows.append(
            {
                **scored(job, activities),
                "error of those set aside": error(job.truth, activities, job.set_aside(suite)),
                "error of the others": error(job.truth, activities, ~job.set_aside(suite)),
                "classes": model.n_activities_,
                "unit purity": metrics.purity(job.truth[known], units[known]),
                "confidence AUROC": np.nan
                if right.all()
                else roc_auc_score(right, confidence[known]),
            }
        )
    return {**pd.DataFrame(rows).mean(), "seconds": seconds}


def run_peer(python, name, suite, seed, limit):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "labels.npz"
        command = [python, Path(__file__).with_name("peers.py"), name, suite, str(seed), out]
        try:
            subprocess.run(command, check=True, capture_output=True, text=True, timeout=limit)
        except subprocess.CalledProcessError as error:
            print(f"{name} failed on {suite}: {error.stderr.splitlines()[-1]}", flush=True)
            return {}
        except subprocess.TimeoutExpired:
            print(f"{name} did not finish {suite} in {limit} s", flush=True)
            return {}
        saved = dict(np.load(out))
    rows = [scored(job, saved[f"arr_{i}"]) for i, job in enumerate(jobs(suite))]
    return {**pd.DataFrame(rows).mean(), "seconds": float(saved["seconds"])}


def scored(job, found):
    known = job.truth != ""
    return {
        "error": error(job.truth, found),
        "ARI": metrics.adjusted_rand_index(job.truth[known], found[known]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the interpreter that has peers.txt")
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--limit", type=int, default=600, help="seconds for a peer on a suite")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS, help="these peers")
    options = parser.parse_args()
    HVGH(random_state=0).fit(synthetic.skeleton().recordings)
    rows = [
        {"method": "kineme", "suite": suite, **run_kineme(suite, seed)}
        for suite in SUITES
        for seed in range(3)
    ]
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    rows += [
        {
            "method": name,
            "suite": suite,
            **run_peer(options.peers, name, suite, seed, options.limit),
        }
        for name in (options.only if options.peers else ())
        for suite in SUITES
        for seed in range(options.peer_seeds)
    ]
    means = pd.DataFrame(rows).groupby(["method", "suite"], sort=False).mean()
    for column in means:
        table = means[column].unstack(sort=False).dropna(how="all")
        if column == "error":
            table["mean ratio"] = (table / pd.Series(REFERENCE)).mean(axis=1, skipna=False)
        print(f"\n{column}\n{table.to_string(float_format='%.3f')}")


if __name__ == "__main__":
    main()
