"""A model card's table, from the estimates for one of MLQE-PE's sets.

python -m benchmarks.card mlqe-pe:all:test ESTIMATES.jsonl
"""

import json
import sys

import numpy as np
import pandas as pd

from benchmarks.measure import QE, cost_of
from qe.inference.intervals import COVERAGE

COLUMNS = {
    "DA Pearson": ("score", "pearson"),
    "HTER Pearson": ("hter", "pearson"),
    "Word MCC": ("words", "mcc"),
    "Gap MCC": ("gaps", "mcc"),
    "Source MCC": ("source_words", "mcc"),
    "Word ECE": ("words", "ece"),
}
AGAINST_RAW = {
    "Coverage": ("score", "coverage"),
    "Width": ("score", "width"),
    "MAE": ("score", "mae"),
}


def table(columns: dict[str, tuple[str, str]], *options: str) -> pd.DataFrame:
    command = ["evaluate", *sys.argv[1:3], "--json", "--resamples", 0, *options]
    pairs = json.loads(cost_of(*QE, *command).output)["pairs"]
    return pd.DataFrame(
        {name: {p: pairs[p][a][b] for p in pairs} for name, (a, b) in columns.items()}
    )


def constant_interval(rows: pd.DataFrame) -> str:
    """The narrowest with the same coverage, chosen on these very rows, and clipped as ours are."""
    low, high = np.transpose(rows.interval.tolist())
    held = ((low <= rows.raw_score) & (rows.raw_score <= high)).mean()
    errors = rows.raw_score - rows.score
    found = []
    for tail in np.linspace(0, 1 - held, 41):
        below, above = np.quantile(errors, [tail, min(1, tail + held)])
        width = ((rows.score + above).clip(0, 100) - (rows.score + below).clip(0, 100)).mean()
        by_pair = errors.between(below, above).groupby(rows.pair).mean()
        found.append((width, by_pair.min(), by_pair.max()))
    width, least, most = min(found)
    return (
        f"Intervals for {COVERAGE:.0%} hold {held:.1%}. A constant one that does is {width:.1f} "
        f"wide, and holds {least:.1%} to {most:.1%} by pair."
    )


figures = table(COLUMNS).join(table(AGAINST_RAW, "--columns", "score=raw_score"))
means = {
    "Mean": figures.mean(),
    "Mean without ru-en": figures.drop("ru-en", errors="ignore").mean(),
}
figures = pd.concat([figures, pd.DataFrame(means).T])
print(f"| Pair | {' | '.join(figures)} |\n{'| --- ' * (figures.shape[1] + 1)}|")
for pair, values in figures.iterrows():
    print(f"| {pair} |", " | ".join(f"{v:.3f}" if v < 1 else f"{v:.1f}" for v in values), "|")
print(constant_interval(pd.read_json(sys.argv[2], lines=True)))
