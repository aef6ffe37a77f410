"""Results as tables on a terminal."""

import itertools
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from qe.data.terminal import printable
from qe.evaluation.results import Figures, Result, headline


def show_results(results: Mapping[str, Result], signatures: Mapping[str, str]) -> None:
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
        console.print(Text(f"{printable(name)}: {summary}", "bold"))
        if signatures[name]:
            console.print(Text(printable(signatures[name])), soft_wrap=True)
        console.print(table, "")
        for kind, groups in (("pair", result.pairs), ("system", result.systems)):
            if len(groups) > 1:
                console.print(_breakdown(kind, groups, result.overall), "")
    for (first, ours), (second, theirs) in itertools.combinations(results.items(), 2):
        table = _table("output", "metric", "difference", "95% interval", "p", "significant")
        for output, found in ours.compare(theirs).items():
            table.add_row(output, found["metric"], *_difference(found))
        console.print(Text(printable(f"{first} less {second}"), "bold"), table, "", sep="\n")


def show_risks(name: str, triage: Mapping[str, Any]) -> None:
    table = _table("threshold", "passes", "risk", "95% interval")
    for row in triage["thresholds"]:
        bounds = " to ".join(f"{bound:.1%}" for bound in row["interval"])
        table.add_row(f"{row['threshold']:g}", f"{row['passed']:.0%}", f"{row['risk']:.1%}", bounds)
    output, acceptable = triage["output"], triage["acceptable"]
    risk = f"the risk that a passed row's gold {output} is worse than {acceptable:.4g}"
    Console().print(Text(f"{printable(name)}: {risk}", "bold"), table, "", sep="\n")


def summary_tables(figures: Mapping[str, Any]) -> list[list[list[str]]]:
    """A summary's tables, each as its header and rows, for the terminal and the page alike."""

    def means(kind: str, groups: Mapping[str, Any]) -> list[list[str]]:
        header = [kind, "rows", f"mean {figures['output']}", "95% interval"]
        return [header] + [
            [name, f"{found['n']:,}", _number(found["mean"]), _interval(found["interval"])]
            for name, found in groups.items()
        ]

    comparisons = [["systems", "sources", "difference", "95% interval", "p", "significant"]] + [
        [" less ".join(found["systems"]), f"{found['n']:,}", *_difference(found)]
        for found in figures["comparisons"]
    ]
    tables = [
        means("system", figures["systems"]) if figures["systems"] else means("", {"all": figures}),
        comparisons,
        means(figures["by"], figures["groups"]),
        [["flag", "rows"], *([flag, f"{count:,}"] for flag, count in figures["flags"].items())],
    ]
    return [table for table in tables if len(table) > 1]


def show_summary(figures: Mapping[str, Any]) -> None:
    console = Console()
    for header, *rows in summary_tables(figures):
        table = _table(*header)
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(table, "")
    console.print(Text(printable(figures["signature"] or "")), soft_wrap=True)


def _difference(found: Mapping[str, Any]) -> list[str]:
    verdict = "yes" if found["significant"] else "no"
    return [
        _number(found["difference"]),
        _interval(found["interval"]),
        _number(found["p"]),
        verdict,
    ]


def _breakdown(kind: str, groups: Mapping[str, Figures], overall: Figures) -> Table:
    shown = [metric for metric in overall.values if metric == headline(metric[0])]
    table = _table(kind, "rows", *("\n".join(metric) for metric in shown))
    for name, figures in groups.items():
        found = figures.to_json()
        cells = (_number(found[output][f]) if output in found else "" for output, f in shown)
        table.add_row(Text(printable(name)), f"{figures.n:,}", *cells)
    return table


def _table(*columns: str) -> Table:
    headers = (Column(Text(printable(name)), overflow="fold") for name in columns)
    return Table(*headers, box=None, pad_edge=False)


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _interval(bounds: Any) -> str:
    return " to ".join(map(_number, bounds or ()))
