"""Runs one peer on one suite, in the peers' own environment: peers.py PEER SUITE SEED OUT.npz"""

import sys
import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from suites import jobs


def reduced(x):
    return PCA(8, random_state=0).fit_transform(x) if x.shape[1] > 8 else x - x.mean(axis=0)


def windowed(detector, x, fps, seed):
    """The authors' MoCap window and step, in seconds."""
    import torch

    torch.manual_seed(seed)
    window, step = 2 * round(128 * fps / 120), max(round(50 * fps / 120), 1)
    scaled = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)
    return detector(window_size=window, step=step, random_state=seed).fit_predict(scaled)


def time2state(x, fps, truth, seed):
    from tsseg.algorithms import Time2StateDetector

    return windowed(Time2StateDetector, x, fps, seed)


def e2usd(x, fps, truth, seed):
    from tsseg.algorithms import E2USDDetector

    return windowed(E2USDDetector, x, fps, seed)


def hdp_hsmm(x, fps, truth, seed):
    """With a prior duration of four seconds."""
    from tsseg.algorithms import HdpHsmmDetector

    np.random.seed(seed)  # noqa: NPY002 (its only source of randomness)
    return HdpHsmmDetector(dur_beta=5 / (4 * fps)).fit_predict(reduced(x))


def autoplait(x, fps, truth, seed):
    from tsseg.algorithms import AutoPlaitDetector

    return AutoPlaitDetector().fit_predict(reduced(x))


def clap(x, fps, truth, seed):
    from claspy.state_detection import AgglomerativeCLaPDetection

    try:
        return AgglomerativeCLaPDetection(n_jobs=1, random_state=seed).fit_predict(reduced(x))
    except (ValueError, IndexError, AttributeError):  # it fails where it finds no change point
        return np.zeros(len(x), int)


def hmmlearn(x, fps, truth, seed):
    """Told the number of classes."""
    from hmmlearn.hmm import GaussianHMM

    x = reduced(x)
    return GaussianHMM(len(set(truth)), "full", n_iter=30, random_state=seed).fit(x).predict(x)


def ruptures(x, fps, truth, seed):
    """Told the numbers of segments and classes."""
    from ruptures import KernelCPD

    stride = max(int(fps // 15), 1)
    z = reduced(x)[::stride]
    ends = KernelCPD("rbf").fit_predict(z, np.count_nonzero(truth[1:] != truth[:-1]))
    parts = np.split(z, ends[:-1])
    summary = [np.append(part.mean(axis=0), part.std(axis=0)) for part in parts]
    classes = KMeans(len(set(truth)), n_init=10, random_state=seed).fit_predict(summary)
    return classes.repeat([stride * len(part) for part in parts])[: len(x)]


PEERS = {f.__name__: f for f in (time2state, e2usd, hdp_hsmm, autoplait, clap, hmmlearn, ruptures)}

if __name__ == "__main__":
    name, suite, seed, out = sys.argv[1:]
    work = [(np.concatenate(job.frames, dtype=float), job.fps, job.truth) for job in jobs(suite)]
    first = slice(None, None, len(work[0][0]) // 1000 + 1)
    PEERS[name](work[0][0][first], 10, work[0][2][first], 0)  # imports and compiles
    start = time.process_time()
    labels = [PEERS[name](*each, int(seed)) for each in work]
    np.savez(out, *labels, seconds=time.process_time() - start)
