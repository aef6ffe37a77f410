"""The plot of predictors' accuracy against the share of the target that was replaced."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from qe.data.storage import atomic
from qe.data.terminal import printable


def plot_curves(curves: Mapping[str, Mapping[float, float]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(list(curve), list(curve.values()), "o-")[0] for curve in curves.values()]
    for text in axes.legend(lines, map(printable, curves), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="Target tokens replaced at random", ylabel="True tokens predicted")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    with atomic(path) as draft:
        figure.savefig(draft, dpi=130)
