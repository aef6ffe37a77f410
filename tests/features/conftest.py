import functools
import itertools
import json

import pandas as pd
import pytest

from qe.cli import main
from tests.features import tiny_models


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """No test finds the blocks that another computed."""
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def tiny_nmt(tmp_path_factory):
    """Gives the folder of a model of any of `tiny_models.ARCHITECTURES`."""

    @functools.cache
    def build(kind, **overrides):
        return tiny_models.build_nmt(tmp_path_factory.mktemp(kind), kind, **overrides)

    return build


@pytest.fixture(scope="session")
def tiny_mlm(tmp_path_factory):
    return tiny_models.build_mlm(tmp_path_factory.mktemp("mlm"))


@pytest.fixture
def data_file(tmp_path):
    """Writes rows of a source, a translation and perhaps log-probabilities."""
    numbers = itertools.count()

    def write(rows):
        path = tmp_path / f"rows-{next(numbers)}.jsonl"
        cells = (zip(("source", "translation", "log_probs"), row, strict=False) for row in rows)
        path.write_text("".join(json.dumps(dict(row)) + "\n" for row in cells))
        return str(path)

    return write


@pytest.fixture
def features(tmp_path, data_file):
    """Runs `qe features` on rows in fp32, and gives the table, with its path in `attrs`."""
    numbers = itertools.count()

    def run(rows, *options):
        output = str(tmp_path / f"features-{next(numbers)}.parquet")
        command = ["features", data_file(rows), "--precision", "fp32", "--output", output]
        assert main([*command, *map(str, options)]) == 0
        table = pd.read_parquet(output).drop(columns="log_probs_digest")
        table.attrs["path"] = output
        return table

    return run


@pytest.fixture
def refusal(tmp_path, data_file, capsys):
    """Runs a `qe features` that must be refused and write nothing, and gives its message."""

    def run(rows, *options):
        output = tmp_path / "refused.parquet"
        capsys.readouterr()
        assert main(["features", data_file(rows), "--output", str(output), *map(str, options)]) == 2
        assert not output.exists()
        return capsys.readouterr().err

    return run
