"""The HDP-GP-HSMM: its three parts, and what follows from them given a segmentation."""

from dataclasses import dataclass

import numpy as np

from kineme.inference.chain import Chain
from kineme.inference.durations import Durations
from kineme.inference.gp import GP
from kineme.inference.hdp import HDP, transition_counts
from kineme.inference.segments import Segments, Stretches


@dataclass(frozen=True)
class Model:
    gp: GP
    durations: Durations
    hdp: HDP

    def chain(
        self,
        data: Stretches,
        segments: Segments,
        beta: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
    ) -> Chain:
        """A draw of the parameters from their posterior or, with no `rng`, their means."""
        if beta is None:
            beta = self.typical_beta(segments)
        classes = len(beta) - 1
        curves = self.gp.curves(self.gp.posterior(self.gp.statistics(data, segments, classes)), rng)
        lengths = self.durations.lengths(segments, classes, rng)
        rows = self.hdp.transitions(transition_counts(segments, classes), beta, rng)
        return Chain(curves, self.gp.tempered_noise, lengths, rows[0], rows[1:])

    def typical_beta(self, segments: Segments) -> np.ndarray:
        return self.hdp.typical_beta(transition_counts(segments, segments.n_classes))

    def class_evidence(self, data: Stretches, segments: Segments, n_classes: int) -> np.ndarray:
        """(C,) the part of the log joint that belongs to each class alone."""
        curves = self.gp.evidence(self.gp.statistics(data, segments, n_classes))
        return curves + self.durations.evidence(segments, n_classes)

    def log_joint(self, data: Stretches, segments: Segments) -> float:
        """log p(frames, segments), with curves, durations and transitions integrated out."""
        classes = self.class_evidence(data, segments, segments.n_classes).sum()
        return float(classes) + self.hdp.evidence(segments) + self.gp.baseline(data)
