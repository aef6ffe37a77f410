"""A study's three plots."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from qe.data.terminal import printable
from qe.training.study.analysis import Study
from qe.training.study.correlations import Figure

BLUE, GREY, ORANGE = "#1f5fa8", "#8b929a", "#c8590a"
_STYLE: Any = {
    "text.parse_math": False,  # A user's column names are text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "figure.constrained_layout.use": True,
}


def draw(study: Study) -> dict[str, bytes]:
    """Each plot's name and PNG."""
    images = {}
    with matplotlib.rc_context(_STYLE):
        for name, plot in (("groups", _groups), ("top_k", _top_k), ("correlations", _correlations)):
            image = io.BytesIO()
            plot(study).savefig(image, format="png", dpi=130)
            images[name] = image.getvalue()
    return images


def _groups(study: Study) -> Canvas:
    canvas = Canvas(figsize=(8, 0.8 + 0.21 * len(study.by_model)))
    gains, costs = canvas.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    _intervals(gains, study.by_model, [study.single[group].gain for group in study.by_model])
    gains.set_xlabel("Gain in Pearson's r over no features, on the validation rows")
    seconds = [study.seconds_a_row[group] for group in study.by_model]
    bars = costs.barh(range(len(seconds)), [cost or 0 for cost in seconds], 0.6, color=GREY)
    costs.bar_label(bars, [format_seconds(cost) for cost in seconds], padding=3, fontsize=8)
    costs.set_xlim(0, 1.4 * max(cost or 1e-3 for cost in seconds))
    costs.set(xlabel="Seconds a row", xticks=[])
    costs.tick_params(left=False)
    return canvas


def _top_k(study: Study) -> Canvas:
    canvas = Canvas(figsize=(8, 3))
    axes = canvas.subplots()
    points = [
        (k, o.gain.value, *o.gain.interval) for k, o in enumerate(study.top_k) if o.gain.interval
    ]
    if points:
        ks, values, lows, highs = zip(*points, strict=True)
        axes.fill_between(
            ks, lows, highs, color=BLUE, alpha=0.15, linewidth=0, label="95% interval"
        )
        axes.plot(ks, values, "o-", color=BLUE, markersize=4)
    chosen = len(study.chosen)
    axes.axvline(chosen, color=ORANGE, linestyle=":", label=f"chosen: k = {chosen}")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="k, the number of best groups", ylabel="Gain in r, on the validation rows")
    axes.grid(axis="y")
    axes.legend(frameon=False)
    return canvas


def _correlations(study: Study) -> Canvas:
    names = list(study.correlations)
    count = 1 if len(names) < 20 else 2
    height = -(-len(names) // count)
    canvas = Canvas(figsize=(8, 0.8 + 0.17 * height))
    for number, axes in enumerate(canvas.subplots(1, count, sharex=True, squeeze=False)[0]):
        own = names[number * height : (number + 1) * height]
        _intervals(axes, own, [study.correlations[name].validation for name in own])
        axes.set_ylim(height - 0.4, -0.6)
        axes.tick_params(labelsize=8)
    canvas.supxlabel(f"Pearson's r with the {study.label}, on the validation rows", fontsize=9)
    return canvas


def _intervals(axes: Axes, names: Sequence[str], figures: Sequence[Figure]) -> None:
    """A row for each figure, in blue where its interval leaves out zero."""
    for row, figure in enumerate(figures):
        if figure.value is not None and figure.interval:
            low, high = figure.interval
            colour = BLUE if low > 0 or high < 0 else GREY
            axes.plot([low, high], [row, row], color=colour, linewidth=1.2)
            axes.plot(figure.value, row, "o", color=colour, markersize=4)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(names)), [printable(name)[:40] for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid()


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    return "< 0.001" if seconds < 0.001 else f"{seconds:.3f}"
