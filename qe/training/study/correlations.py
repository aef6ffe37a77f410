"""Pearson's r with its interval, on resamples that all of a study's models share."""

from dataclasses import dataclass

import numpy as np

from qe.evaluation.bootstrap import interval, resampled_weights
from qe.evaluation.metrics import Array, pearson
from qe.evaluation.results import RESAMPLES
from qe.training.study.splits import Splits


@dataclass(frozen=True)
class Figure:
    """None stands for a correlation that is undefined, as a constant's is."""

    value: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, draws: Array) -> "Figure":
        """From a figure on the rows themselves, followed by its resampled values."""
        return cls(None, None) if np.isnan(draws[0]) else cls(float(draws[0]), interval(draws[1:]))

    def __str__(self) -> str:
        if self.value is None or self.interval is None:
            return "undefined"
        return f"{self.value:z.3f} ({self.interval[0]:z.3f} to {self.interval[1]:z.3f})"


class Resampler:
    """Over several pairs, a figure is the mean of the pairs' figures, as in `qe evaluate`."""

    def __init__(self, splits: Splits, split: str) -> None:
        self.gold = splits.labels(split)
        self.generator = np.random.default_rng(0)
        pairs = np.array([row.pair or "" for row in splits.rows[split]])
        self.pairs = []
        for rows in (np.flatnonzero(pairs == pair) for pair in np.unique(pairs)):
            drawn = resampled_weights(len(rows), RESAMPLES, self.generator)
            self.pairs.append((rows, np.vstack([np.ones(len(rows)), *drawn])))

    def by_seed(self, values: Array) -> Array:
        """(seeds, rows) -> (seeds, 1 + resamples), the first being on the rows themselves."""
        return np.mean(
            [[pearson(self.gold[at], own[at], w) for own in values] for at, w in self.pairs], axis=0
        )

    def over_seeds(self, by_seed: Array) -> Array:
        """The mean, with the seeds resampled too, so that intervals count both kinds of luck."""
        drawn = self.generator.integers(len(by_seed), size=by_seed.shape)
        drawn[:, 0] = np.arange(len(by_seed))
        return np.take_along_axis(by_seed, drawn, axis=0).mean(0)
