"""A tally's metrics: for each language pair and system, with intervals and paired tests."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qe.data.segments import SENTENCE_OUTPUTS
from qe.evaluation import metrics
from qe.evaluation.bootstrap import BOOTSTRAP_ROWS, interval, paired_test, resampled_weights
from qe.evaluation.metrics import Array
from qe.evaluation.tally import Tally

RESAMPLES = 1000
NO_NAME = "unnamed"

Metric = tuple[str, str]
"""An output and a formula, such as ("score", "pearson")."""


def headline(output: str) -> Metric:
    """The metric that an output is judged by."""
    return output, "pearson" if output in SENTENCE_OUTPUTS else "mcc"


@dataclass(frozen=True)
class Figures:
    """The metrics of some rows. Each is an array: its value, then its value in each resample."""

    n: int
    values: dict[Metric, Array]

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"n": self.n}
        intervals: dict[str, Any] = {}
        for (output, formula), values in self.values.items():
            result.setdefault(output, {})[formula] = _defined(values[0])
            if len(values) > 1:
                intervals.setdefault(output, {})[formula] = interval(values[1:])
        return result | ({"intervals": intervals} if intervals else {})


@dataclass(frozen=True)
class Result:
    overall: Figures
    """The mean of the pairs' figures, of the pairs in which each is defined."""
    pairs: dict[str, Figures]
    systems: dict[str, Figures]

    @classmethod
    def of(cls, tally: Tally, resamples: int = RESAMPLES) -> Self:
        """Rows are resampled within each pair, alike for every tally of the same gold rows."""
        comparable = {
            output
            for output in tally.columns.keys() & SENTENCE_OUTPUTS
            if scale_of(tally.columns[output][:, 0]) == scale_of(tally.columns[output][:, 1])
            or output == "hter"
        }

        def by_pair(rows: Iterable[int]) -> dict[str, Figures]:
            groups = enumerate(_groups(tally.pairs, rows).items())
            return {
                pair: _figures(tally, members, comparable, resamples, seed)
                for seed, (pair, members) in groups
            }

        rows = range(len(tally.pairs))
        pairs = by_pair(rows)
        systems = _groups(tally.systems, rows) if any(tally.systems) else {}
        return cls(
            _mean(list(pairs.values())),
            pairs if any(tally.pairs) else {},
            {name: _mean(list(by_pair(members).values())) for name, members in systems.items()},
        )

    def compare(self, other: "Result") -> dict[str, Any]:
        """Each output's headline metric less the other's, and whether that is significant."""
        comparison = {}
        for metric, values in self.overall.values.items():
            if metric == headline(metric[0]) and metric in other.overall.values:
                differences = values - other.overall.values[metric]
                comparison[metric[0]] = {
                    "metric": metric[1],
                    "difference": _defined(differences[0]),
                    **paired_test(differences[1:]),
                }
        return comparison

    def to_json(self) -> dict[str, Any]:
        result = self.overall.to_json()
        result["pairs"] = {name: figures.to_json() for name, figures in self.pairs.items()}
        if self.systems:
            result["systems"] = {name: figures.to_json() for name, figures in self.systems.items()}
        return result

    def flat(self, prefix: str) -> dict[str, float]:
        """The values under the names that every model logs: `val/score/pearson`, `val/et-en/…`."""
        groups = {prefix: self.overall} | {f"{prefix}/{p}": f for p, f in self.pairs.items()}
        return {
            f"{group}/{output}/{formula}": float(values[0])
            for group, figures in groups.items()
            for (output, formula), values in figures.values.items()
        }


def _groups(names: Sequence[str | None], rows: Iterable[int]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[names[row] or NO_NAME].append(row)
    return groups


def _figures(
    tally: Tally, rows: list[int], comparable: set[str], resamples: int, seed: int
) -> Figures:
    """Of very many rows, a sample is resampled, and its deviations are scaled to the whole's."""
    rng = np.random.default_rng(seed)
    values = _measure_all(tally, rows, comparable, [np.ones((1, len(rows)))])
    if resamples <= 0:
        return Figures(len(rows), values)
    sample = rows
    if len(rows) > BOOTSTRAP_ROWS:
        sample = rng.choice(rows, BOOTSTRAP_ROWS, replace=False).tolist()
    weights = itertools.chain(
        [np.ones((1, len(sample)))], resampled_weights(len(sample), resamples, rng)
    )
    found = _measure_all(tally, sample, comparable, weights)
    for metric, value in values.items():
        drawn = found.get(metric, np.full(resamples + 1, np.nan))
        if sample is not rows:
            drawn = value + (drawn - drawn[0]) * (len(sample) / len(rows)) ** 0.5
        values[metric] = np.concatenate([value, drawn[1:]])
    return Figures(len(rows), values)


def _measure_all(
    tally: Tally, rows: list[int], comparable: set[str], chunks: Iterable[Array]
) -> dict[Metric, Array]:
    """Each metric of those rows, under each row of weights in the chunks."""
    columns = {output: column[rows] for output, column in tally.columns.items()}
    confidence = {output: column[rows] for output, column in tally.confidence.items()}
    parts = defaultdict(list)
    for weights in chunks:
        for output, column in columns.items():
            known = ~np.isnan(column[:, 0])
            if known.any():
                own = weights.compress(known, axis=1)  # Indexing would store it by columns.
                found = _measure(output, column[known], own, output in comparable)
                if output in confidence and (output == "words" or output in comparable):
                    found |= _measure_confidence(output, confidence[output], weights)
                for formula, values in found.items():
                    parts[output, formula].append(values)
    return {metric: np.concatenate(each) for metric, each in parts.items()}


def _measure(output: str, column: Array, weights: Array, comparable: bool) -> dict[str, Array]:
    if output not in SENTENCE_OUTPUTS:
        return metrics.tag_metrics(weights @ column)
    formulas = [metrics.pearson, metrics.spearman] + [metrics.mae, metrics.rmse] * comparable
    return {formula.__name__: formula(column[:, 0], column[:, 1], weights) for formula in formulas}


def _measure_confidence(output: str, column: Array, weights: Array) -> dict[str, Array]:
    known = ~np.isnan(column[:, 0])
    column, weights = column[known], weights.compress(known, axis=1)
    if output == "score":
        return metrics.interval_metrics(column, weights)
    return {"ece": metrics.calibration_error(weights @ column)} if known.any() else {}


def _mean(groups: Sequence[Figures]) -> Figures:
    values = {}
    for metric in dict.fromkeys(metric for group in groups for metric in group.values):
        stacked = np.stack([group.values[metric] for group in groups if metric in group.values])
        defined = stacked[~np.isnan(stacked[:, 0])]
        values[metric] = defined.mean(0) if len(defined) else stacked[0]
    return Figures(sum(group.n for group in groups), values)


def scale_of(values: Array) -> str:
    """Which of the field's scales the scores are on, judged by their range."""
    low, high = np.nanmin(values), np.nanmax(values)
    if high > 12:
        return "0 to 100"
    if low < 0:
        return "standardised"
    return "0 to 1" if high <= 1 else "a few points"


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
