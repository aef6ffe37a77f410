"""Results as tables on a terminal."""

import itertools
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from qe.data.terminal import printable
from qe.evaluation.results import Figures, Result, headline


def show_results(results: Mapping[str, Result]) -> None:
    """Print each result's metrics, and then the differences between the results."""
    console = Console()
    for name, result in results.items():
        summary = f"{result.overall.n:,} rows"
        if len(result.pairs) > 1:
            summary += f", mean of {len(result.pairs)} pairs"
        table = _table("output", "metric", "value", "95% interval")
        figures = result.overall.to_json()
        for output, formula in result.overall.values:
            bounds = figures.get("intervals", {}).get(output, {}).get(formula)
            table.add_row(output, formula, _number(figures[output][formula]), _interval(bounds))
        console.print(Text(f"{printable(name)}: {summary}", "bold"), table, "", sep="\n")
        for kind, groups in (("pair", result.pairs), ("system", result.systems)):
            if len(groups) > 1:
                console.print(_breakdown(kind, groups, result.overall), "")
    for (first, ours), (second, theirs) in itertools.combinations(results.items(), 2):
        table = _table("output", "metric", "difference", "95% interval", "p", "significant")
        for output, found in ours.compare(theirs).items():
            table.add_row(
                output,
                found["metric"],
                _number(found["difference"]),
                _interval(found["interval"]),
                _number(found["p"]),
                "yes" if found["significant"] else "no",
            )
        console.print(Text(printable(f"{first} less {second}"), "bold"), table, "", sep="\n")


def _breakdown(kind: str, groups: Mapping[str, Figures], overall: Figures) -> Table:
    shown = [metric for metric in overall.values if metric == headline(metric[0])]
    table = _table(kind, "rows", *("\n".join(metric) for metric in shown))
    for name, figures in groups.items():
        found = figures.to_json()
        cells = (_number(found[output][f]) if output in found else "" for output, f in shown)
        table.add_row(Text(printable(name)), f"{figures.n:,}", *cells)
    return table


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _interval(bounds: Any) -> str:
    return " to ".join(map(_number, bounds or ()))
