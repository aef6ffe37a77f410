"""The paper's Tables 1 to 6 for any data. The test rows decide nothing."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tqdm import tqdm

from qe.data.feature_tables import FeatureTables, group_of
from qe.evaluation.bootstrap import p_value
from qe.evaluation.metrics import Array
from qe.training.study.correlations import Figure, Resampler
from qe.training.study.splits import Predictions, Splits

FORMAT = 1

Fit = Callable[[Sequence[str]], Predictions]
"""Trains the model with some feature columns, and predicts."""


@dataclass(frozen=True)
class Correlation:
    validation: Figure
    test: Figure


@dataclass(frozen=True)
class Outcome:
    """The model with some groups, on one split."""

    groups: list[str]
    pearson: Figure
    gain: Figure
    """Over the model with no group, on the same resamples."""
    p: float | None
    seeds: list[float | None]


@dataclass(frozen=True)
class Study:
    model: Mapping[str, Any]
    label: str
    rows: Mapping[str, int]
    provenance: Mapping[str, Any]
    seconds_a_row: Mapping[str, float | None]
    correlations: Mapping[str, Correlation]
    """Tables 5 and 6: each column with the label."""
    single: Mapping[str, Outcome]
    """Table 1: the model with each group, on the validation rows."""
    by_model: list[str]
    by_correlation: list[str]
    """Table 2: the groups by that model's figure, and by their best column's."""
    top_k: list[Outcome]
    """Table 3: the model with the first k of `by_model`, from k = 0, on the validation rows."""
    chosen: list[str]
    """The groups at the top of that curve."""
    test: Mapping[str, Outcome]
    """Table 4: `none`, `best` (the best single group) and `chosen`."""
    format: int = FORMAT


class _Draws(NamedTuple):
    mean: Array  # (1 + resamples,)
    seeds: Array  # (seeds,)


def analyse(splits: Splits, tables: FeatureTables, fit: Fit, model: Mapping[str, Any]) -> Study:
    resamplers = {split: Resampler(splits, split) for split in Predictions._fields}
    progress = tqdm(total=2 * len(splits.groups), desc="study", unit="model", delay=2)

    @functools.cache
    def predictions(columns: tuple[str, ...]) -> Predictions:
        found = fit(columns)
        progress.update()
        return found

    @functools.cache
    def draws(columns: tuple[str, ...], split: str) -> _Draws:
        by_seed = resamplers[split].by_seed(getattr(predictions(columns), split))
        return _Draws(resamplers[split].over_seeds(by_seed), by_seed[:, 0])

    def outcome(groups: list[str], split: str = "validation") -> Outcome:
        baseline, own = draws((), split), draws(tuple(splits.columns_of(groups)), split)
        gain = own.mean - baseline.mean
        seeds = [None if math.isnan(value) else value for value in own.seeds.tolist()]
        return Outcome(groups, Figure.of(own.mean), Figure.of(gain), p_value(gain[1:]), seeds)

    with progress:
        single = {group: outcome([group]) for group in splits.groups}
        by_model = sorted(single, key=lambda group: _merit(single[group]), reverse=True)
        top_k = [outcome(by_model[:k]) for k in range(len(by_model) + 1)]
    chosen = max(top_k, key=_merit).groups
    reported = {"none": [], "best": by_model[:1], "chosen": chosen}

    figures = [
        map(Figure.of, resampler.by_seed(splits.features(split).T))
        for split, resampler in resamplers.items()
    ]
    correlations = dict(zip(splits.columns, map(Correlation, *figures), strict=True))
    strongest = sorted(correlations, key=lambda c: -abs(correlations[c].validation.value or 0))
    return Study(
        model=model,
        label=splits.label,
        rows={split: len(rows) for split, rows in splits.rows.items()},
        provenance=tables.provenance(splits.columns),
        seconds_a_row={group: tables.seconds_a_row(group) for group in splits.groups},
        correlations=correlations,
        single=single,
        by_model=by_model,
        by_correlation=list(dict.fromkeys(map(group_of, strongest))),
        top_k=top_k,
        chosen=chosen,
        test={name: outcome(groups, "test") for name, groups in reported.items()},
    )


def _merit(outcome: Outcome) -> float:
    return -math.inf if outcome.pearson.value is None else outcome.pearson.value
