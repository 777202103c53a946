"""neuralforecast's TSMixer, in the peers' environment: forecast_peer.py SET OUT.npz

Its trainer takes one long multivariate series, so windows of the training sequences are given to
its network directly. Steps past a sequence's end are masked in the loss.
"""

import copy
import sys
import time

import numpy as np
import torch
from neuralforecast.models import TSMixer
from suites import DATA

CONTEXT, LONGEST, STEPS, CHECK_EVERY, PATIENCE = 10, 25, 4000, 100, 8


def windows(sequences):
    """The past (padded with the first frame), future and mask of every origin from frame 4 on."""
    length = sequences.shape[1]
    now = np.arange(4, length - 1)[:, None]
    past, future = np.maximum(now + np.arange(1 - CONTEXT, 1), 0), now + np.arange(1, LONGEST + 1)
    arrays = (
        sequences[:, past],
        sequences[:, np.minimum(future, length - 1)],
        np.tile(future < length, (len(sequences), 1, 1)),
    )
    return [torch.tensor(x, dtype=torch.float32).flatten(0, 1) for x in arrays]


def errors(network, past, future, mask):
    squares = (network({"insample_y": past}) - future).square().sum(dim=2)
    return (squares * mask).sum(dim=0) / mask.sum(dim=0).clamp(min=1)


def fit(train, validation, revin):
    """Stops when the validation error does, and keeps its best."""
    network = TSMixer(LONGEST, CONTEXT, train[0].shape[2], ff_dim=128, dropout=0.3, revin=revin)
    optimiser, best = torch.optim.Adam(network.parameters(), 2e-3), (np.inf, 0, None)
    for step in range(1, STEPS + 1):
        rows = torch.randint(len(train[0]), (64,))
        optimiser.zero_grad()
        errors(network.train(), *(x[rows] for x in train)).mean().backward()
        optimiser.step()
        if step % CHECK_EVERY == 0:
            with torch.no_grad():
                error = errors(network.eval(), *validation).mean().item()
            if error < best[0]:
                best = error, step, copy.deepcopy(network.state_dict())
            elif step - best[1] >= PATIENCE * CHECK_EVERY:
                break
    network.load_state_dict(best[2])
    return best[0], network.eval()


if __name__ == "__main__":
    torch.set_num_threads(1)
    data = np.load(DATA / "forecasting" / f"{sys.argv[1]}.npz")
    train, validation, test = (windows(data[part]) for part in ("train", "validation", "test"))
    runs = []
    for revin in (False, True):  # the better on validation is reported, with its own time alone
        start = time.process_time()
        runs.append((*fit(train, validation, revin), time.process_time() - start))
    _, network, seconds = min(runs, key=lambda run: run[0])
    with torch.no_grad():
        np.savez(sys.argv[2], errors=errors(network, *test).numpy(), seconds=seconds)
