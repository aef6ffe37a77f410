"""Every command that takes data reads it alike: the same rows, or the same error."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from tests import toy

ROWS = [row | {"post_edit": row["translation"], "size": n} for n, row in enumerate(toy.rows(24, 7))]
ROWS[0] |= {"source": '"Wait, NA', "source_tags": "OK OK"}
ROWS[1] |= {"source": "null\u2028<mask>", "source_tags": "OK OK"}
HEADER = b"source\ttranslation\tscore\ttags\n"
GOOD = b"a\tb\t1\tOK\n"
MISTAKES = {
    "not UTF-8": (HEADER + GOOD + b"caf\xe9\tb\t1\tOK\n", ["line 3", "--encoding"]),
    "no header": (GOOD, ["The header was read as"]),
    "a title": (b"My data\n" + HEADER + GOOD, ["'My data'"]),
    "two translations": (b"source\tmt\ttarget\na\tb\tc\n", ["could both be the translation"]),
    "too many cells": (HEADER + b"a\tb\t1\tOK\textra\n", ["line 2", "5 cells"]),
    "a label that is no number": (HEADER + GOOD + b"a\tb\t#DIV/0!\tOK\n", ["line 3", "#DIV/0!"]),
    "too many tags": (HEADER + b"a\tb\t1\tOK OK\n", ["line 2", "2 tags for 1 words"]),
    "too long": (HEADER + b"a" * 20_001 + b"\tb\t1\tOK\n", ["line 2", "20,000"]),
    "empty": (b"", ["is empty"]),
}


@pytest.fixture(
    params=[
        "score",
        "label",
        "evaluate",
        "report",
        "features",
        "ensemble",
        "fit",
        "test",
        "predict",
    ]
)
def run(request, cli, toy_model, toy_recipe, tmp_path):
    """Runs the command on a file, and gives how it finished and what it made."""
    (tmp_path / "numbers.txt").write_text("".join(f"{n % 7}\n" for n in range(len(ROWS))))

    def run(name):
        out, model = Path(name).stem, ["--model", toy_model]
        arguments = {
            "score": [name, *model],
            "label": [name],
            "evaluate": [name, "numbers.txt", "--json"],
            "report": [name, "--json"],
            "features": [
                name,
                "--groups",
                "ds_gram",
                "--corpus",
                name,
                "--output",
                f"{out}.parquet",
            ],
            "ensemble": [
                toy_model,
                toy_model,
                "--method",
                "result",
                "--data",
                name,
                "--output",
                out,
            ],
            "fit": [
                "-c",
                toy_recipe,
                "--data.train",
                name,
                "--name",
                out,
                "--trainer.max_steps",
                1,
            ],
            "test": [*model, "--data.test", name, "--json"],
            "predict": [*model, "--data.predict", name],
        }[request.param]
        finished = cli(request.param, *arguments)
        made = [
            row | {"data": None, "size": None}
            for row in map(json.loads, finished.out.split("\n")[:-1])
        ]
        made += [pd.read_parquet(path).to_json() for path in Path().glob(f"{out}.parquet")]
        made += [path.read_text() for path in Path().glob(f"**/{out}/**/model.json")]
        return finished, made

    return run


def as_a_spreadsheet_saves(rows, delimiter):
    """A byte-order mark, CRLF, wrapped cells, decimal commas, blank rows and an empty column."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow([f" {name.upper()}" if name != "size" else name for name in rows[0]] + [""])
    for row in rows:
        writer.writerow([*(row | {"score": str(row["score"]).replace(".", ",")}).values(), ""])
    writer.writerows([[""] * (len(rows[0]) + 1), []])
    return text.getvalue().encode("utf-8-sig")


def test_files_as_people_save_them_give_the_same_result(run, tmp_path):
    toy.write_tsv(tmp_path / "clean.tsv", ROWS)
    finished, expected = run("clean.tsv")
    assert finished.status == 0, finished.err
    assert expected
    for name, delimiter in (("semicolons.CSV", ";"), ("tabs.tsv", "\t")):
        (tmp_path / name).write_bytes(as_a_spreadsheet_saves(ROWS, delimiter))
        assert run(name)[1] == expected


def test_a_mistake_is_named_and_nothing_is_made(run, tmp_path):
    for mistake, (content, words) in MISTAKES.items():
        (tmp_path / "bad.tsv").write_bytes(content)
        finished, made = run("bad.tsv")
        assert (finished.status, made) == (2, []), mistake
        assert all(word in finished.err for word in ["bad.tsv", *words]), (mistake, finished.err)
