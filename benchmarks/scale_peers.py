"""Runs one peer on one array, in its own environment: scale_peers.py PEER IN.npy CLASSES OUT.npz"""

import sys
import time

import numpy as np
import peers

FPS = 30
BATCH = 10_000


def jax_moseq(x, fps, truth, seed, iterations=50):
    """The AR-HMM stage of keypoint-MoSeq with its defaults, on whitened principal components."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from jax_moseq.models import arhmm

    z = peers.reduced(x)
    padded = np.pad(z / z.std(axis=0), ((0, -len(z) % BATCH), (0, 0)), "edge")
    data = {"x": jax.numpy.array(padded.reshape(-1, BATCH, z.shape[1]), float)}
    data["mask"] = jax.numpy.array((np.arange(len(padded)) < len(z)).reshape(-1, BATCH), float)
    model = arhmm.init_model(
        data,
        seed=jax.random.PRNGKey(seed),
        trans_hypparams={"num_states": 100, "gamma": 1e3, "alpha": 5.7, "kappa": 1e6},
        ar_hypparams={"latent_dim": z.shape[1], "nlags": 3, "S_0_scale": 0.01, "K_0_scale": 10.0},
    )
    for _ in range(iterations):
        model = arhmm.resample_model(data, **model)
    return np.pad(model["states"]["z"], ((0, 0), (3, 0)), "edge").ravel()[: len(x)]


if __name__ == "__main__":
    name, path, classes, out = sys.argv[1:]
    frames, truth = np.load(path).astype(float), range(int(classes))
    if name == "jax_moseq":
        peer = jax_moseq
        peer(frames, FPS, truth, 0, iterations=1)  # it compiles for each shape
    else:
        peer = peers.PEERS[name]
        peer(frames[:1000], FPS, truth, 0)
    start = time.perf_counter()
    labels = peer(frames, FPS, truth, 0)
    np.savez(out, labels=labels, seconds=time.perf_counter() - start)
