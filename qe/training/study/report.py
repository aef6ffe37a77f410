"""A study's results: as JSON, a page, a recipe overlay, and a summary on the terminal."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import jinja2
import yaml
from rich.console import Console
from rich.table import Table
from rich.text import Text

from qe.data.storage import atomic
from qe.data.terminal import printable
from qe.training.study.analysis import Study
from qe.training.study.plots import format_seconds

TEST_MODELS = {"none": "no group", "best": "the best group", "chosen": "the chosen groups"}


def write_report(
    study: Study, plots: Mapping[str, bytes], overlay: Mapping[str, object], folder: Path
) -> None:
    template = jinja2.Environment(
        loader=jinja2.PackageLoader("qe.training.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    ).get_template("page.html")
    page = template.render(
        study=study,
        plots={name: base64.b64encode(image).decode() for name, image in plots.items()},
        seconds=format_seconds,
        test_models=TEST_MODELS,
    )
    texts = {
        "study.json": json.dumps(asdict(study), indent=1, allow_nan=False) + "\n",
        "study.html": page,
        "features.yaml": yaml.safe_dump(overlay, sort_keys=False),
    }
    files = {name: text.encode() for name, text in texts.items()}
    for name, content in (files | {f"{name}.png": png for name, png in plots.items()}).items():
        with atomic(folder / name) as draft:
            draft.write_bytes(content)


def show_summary(study: Study) -> None:
    groups = _table("group", "validation r", "gain (95% interval)", "seconds a row")
    for group in study.by_model:
        outcome, seconds = study.single[group], format_seconds(study.seconds_a_row[group])
        groups.add_row(_text([group]), str(outcome.pearson).split()[0], str(outcome.gain), seconds)
    tests = _table("model with", "test r (95% interval)", "gain (95% interval)")
    for name, outcome in study.test.items():
        gain = str(outcome.gain) if outcome.groups else ""
        tests.add_row(TEST_MODELS[name], str(outcome.pearson), gain)
    chosen = Text("Chosen on the validation rows: ") + _text(study.chosen or ["no group"])
    Console().print(groups, "", chosen, "", tests, sep="\n")


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _text(names: Sequence[str]) -> Text:
    return Text(printable(", ".join(names)))
