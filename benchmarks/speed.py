"""A Gibbs sweep beside `np.exp`, then the API and the command, cold and warm, small and large."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from suites import DATA
from threadpoolctl import threadpool_limits

import kineme
from kineme.inference import gibbs
from kineme.inference.chain import Chain
from kineme.inference.hdp import HDP
from kineme.inference.segments import Stretches
from kineme.inference.units import Sampler

FRAMES, DIMS, POSITIONS, CLASSES = 100_000, 8, 30, 11
CELLS = FRAMES * POSITIONS * CLASSES


def best(work, repeat=30):
    return min(timeit.repeat(work, number=1, repeat=repeat))


def sweep():
    rng = np.random.default_rng(0)
    model = Sampler(20, 15, POSITIONS, False, hdp=HDP(n_classes=CLASSES)).model(np.ones(DIMS))
    curves = np.cos(np.outer(np.arange(POSITIONS) / 8, np.arange(4))) @ rng.normal(
        size=(CLASSES, 1, 4, DIMS)
    )
    lengths, uniform = (
        model.durations.probability.repeat(CLASSES, axis=0),
        np.full(CLASSES, 1 / CLASSES),
    )
    truth = Chain(curves / 2, np.full(DIMS, 0.1), lengths, uniform, np.tile(uniform, (CLASSES, 1)))
    arrays = [truth.simulate(FRAMES // 10, rng)[0] for _ in range(10)]
    data = Stretches.of(arrays)
    state = gibbs.init(model, truth.segment(data))
    x = rng.normal(size=8192).astype(np.float32)
    out = np.empty_like(x)
    yardstick = best(lambda: [np.exp(x, out=out) for _ in range(100)]) / 100 / len(x)
    print(f"np.exp: {1e9 * yardstick:.2f} ns")

    def report(name, seconds):
        print(f"{name}: {1e3 * seconds:.1f} ms, {seconds / CELLS / yardstick:.2f} np.exp per cell")

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        one = best(lambda: gibbs.sweep(model, data, state, rng))
        report("sweep", one)
        two = best(lambda: gibbs.sweep(model, data, state, rng, pool.map))
        print(f"two threads: {one / two:.2f} times one")
        unbounded = replace(model, hdp=HDP())
        start = gibbs.init(unbounded, state.segments)
        report(
            "sweep with the slice sampler", best(lambda: gibbs.sweep(unbounded, data, start, rng))
        )
    estimator = kineme.GPHSMM(20, 15, POSITIONS, CLASSES, 10, random_state=0)
    report("a tenth of GPHSMM.fit with 10 sweeps", best(lambda: estimator.fit(arrays), 5) / 10)


def api():
    for repeats in (16, 160, 1600):
        recordings = kineme.synthetic.unit_stream(7, 60, repeats, random_state=1).recordings
        model = kineme.HVGH(random_state=0)
        fit, label = (best(partial(work, recordings), 2) for work in (model.fit, model.segment))
        print(f"HVGH, {sum(map(len, recordings))} frames: fit {fit:.2f} s, segment {label:.3f} s")
        model = kineme.SPRDM(random_state=0)
        fit, ahead = (best(partial(work, recordings), 1) for work in (model.fit, model.predict))
        print(f"SPRDM: fit {fit:.1f} s, predict {ahead:.2f} s")


def commands(folder):
    empty_caches = {
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "JAX_COMPILATION_CACHE_DIR": f"{folder}/jax",
    }

    def run(name, *arguments):
        start = time.perf_counter()
        command = [sys.executable, "-m", "kineme", *arguments]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=os.environ | empty_caches
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{name} failed")
        print(f"{name}: {time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB")

    subject = [DATA / "cmu" / "13_*.amc", "--out"]
    run("segment subject 13, first run", "segment", *subject, f"{folder}/a")
    run("segment subject 13", "segment", *subject, f"{folder}/b")
    run(
        "with a saved model",
        "segment",
        *subject,
        f"{folder}/c",
        "--model",
        f"{folder}/a/model.kineme",
    )
    run("score", "score", f"{folder}/a", "--labels", DATA / "cmu" / "labels.csv")
    walk = [DATA / "cmu" / "137_29.amc", "--horizon", "25", "--out"]
    run("forecast 137_29, first run", "forecast", *walk, f"{folder}/e")
    run("forecast 137_29", "forecast", *walk, f"{folder}/f")
    run("demo", "demo")
    run("--help", "--help")
    return run


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run = commands(folder)
        large = kineme.synthetic.unit_stream(7, 60, 1600, 1).recordings[0].frames
        np.savetxt(f"{folder}/large.csv", large, "%.5f", ",")
        run(
            f"segment a CSV of {len(large)} frames",
            "segment",
            f"{folder}/large.csv",
            "--fps",
            "30",
            "--out",
            f"{folder}/d",
        )
    sweep()
    api()
