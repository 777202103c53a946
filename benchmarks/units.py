"""How well the defaults find units: generated streams, subject 13, and a plot of a walk."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from suites import DATA, RESULTS

import kineme
from kineme.metrics import hamming_error, purity

for count in (3, 7, 15):
    rows = []
    for seed in range(10):
        recordings, units, _ = kineme.synthetic.unit_stream(count, random_state=seed)
        model = kineme.HVGH(random_state=seed).fit(recordings)
        rows.append(
            (model.n_units_, hamming_error(np.concatenate(units), np.concatenate(model.labels_)))
        )
    found, errors = np.transpose(rows)
    print(
        f"{count} units: found {found.min():g}-{found.max():g}, "
        f"error {errors.mean():.3f}, worst {errors.max():.3f}"
    )

recordings = kineme.read_all(DATA / "cmu" / "13_*.amc")
labels = pd.read_csv(DATA / "cmu" / "labels.csv").query("recording.str.startswith('13_')")
truth = labels.label.repeat(labels.end_frame - labels.start_frame).to_numpy(str)
for seed in range(10):
    model = kineme.HVGH(random_state=seed).fit(recordings)
    share = purity(truth, np.concatenate(model.labels_))
    print(f"subject 13, seed {seed}: {model.n_units_} unit classes, purity {share:.3f}")

walk = kineme.read(DATA / "cmu" / "137_29.amc")
found = kineme.HVGH(random_state=0).fit(walk).segment(walk)
figure, ax = plt.subplots(figsize=(12, 3), layout="constrained")
for channel in ("lfemur_0", "rfemur_0"):
    ax.plot(
        np.arange(len(walk)) / walk.fps, walk.frames[:, walk.channels.index(channel)], label=channel
    )
for row in found.to_frame().itertuples():
    ax.axvspan(row.start_s, row.end_s, facecolor=f"C{row.unit + 2}", edgecolor="k", alpha=0.25)
ax.set(xlabel="seconds", ylabel="hip flexion, degrees", title="137_29: units by class")
ax.legend()
RESULTS.mkdir(exist_ok=True)
figure.savefig(RESULTS / "gait.png")
