"""An interval round each score that holds the raters' score nine times in ten."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from qe.evaluation.metrics import Array
from qe.inference.ridge import fit_ridge

COVERAGE = 0.9
MIN_ROWS = 50


@dataclass(frozen=True)
class Intervals:
    """Normalised conformal prediction: the error to expect, times what rows have needed of it.

    The error to expect is a linear function of the sentence vector, which knows the languages and
    the kind of text.
    """

    weights: Sequence[float]
    bias: float
    floor: float
    """The least error that is ever expected."""
    below: float
    above: float
    """How many expected errors the interval reaches on each side."""

    @classmethod
    def fit(cls, vectors: Array, errors: Array) -> Self | None:
        """From rows not trained on, and their gold less their predicted scores. None if too few."""
        sizes = np.abs(errors)
        if len(errors) < MIN_ROWS or not sizes.any():
            return None
        line, floor = fit_ridge(vectors, sizes), float(sizes.mean() / 3)
        needed = errors / np.maximum(line.left_out, floor)
        tail = (1 - COVERAGE) / 2
        below, above = np.quantile(needed, [tail, 1 - tail], method="weibull")
        weights = [float(f"{weight:.6g}") for weight in line.weights]
        return cls(weights, line.bias, floor, max(0.0, -float(below)), max(0.0, float(above)))

    def around(self, scores: Array, vectors: Array) -> Array:
        """(rows,) and (rows, size) -> (rows, 2)"""
        expected = np.maximum(np.vecdot(vectors, self.weights) + self.bias, self.floor)
        return scores[:, None] + expected[:, None] * [-self.below, self.above]
