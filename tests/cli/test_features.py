"""What `qe features` settles before it loads a model. The values are tested in tests/features."""

import subprocess
import sys

import pandas
import pytest

from qe.cli import main
from qe.data.feature_tables import FeatureTables

TABLE = "source\ttranslation\tlog_probs\tpair\nA cat.\tEine Katze.\t-1 -2\ten-de\nA\t猫\t\ten-zh\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "in.tsv").write_text(TABLE, encoding="utf-8")
    (tmp_path / "header.tsv").write_text("source\ttranslation\n")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "in.tsv, line 3: p_step needs"),
        ("--groups all", "mc_sim, mc_sim_inner"),
        ("--groups ds_gram mlm", "ds_gram: give --corpus"),
        ("--groups noise --corpus in.tsv", "give --nmt"),
        ("--groups mc --nmt model", "en-de, en-zh"),
        ("--groups ds --corpus header.tsv", "no sentence pairs"),
        ("--groups p_steps", "no group or family"),
        ("--shard 0/2", "I from 1 to N"),
        ("--shard 3/2", "I from 1 to N"),
        ("--samples 1", "--samples is 1"),
        ("--delete-rate 1", "--delete-rate is 1.0"),
        ("--dropout nan", "--dropout is nan"),
        ("--output out.tsv", ".parquet"),
        ("--output nowhere/out.parquet", "doesn't exist"),
    ],
)
def test_a_mistake_gets_one_message_and_no_table(tmp_path, capsys, options, expected):
    assert main(["features", "in.tsv", "--output", "out.parquet", *options.split()]) == 2
    assert expected in capsys.readouterr().err
    assert not list(tmp_path.glob("out.*"))


def test_the_output_may_replace_neither_the_data_nor_the_corpus(capsys):
    command = ["features", "--groups", "ds_gram", "--output", "t.parquet"]
    assert main([*command, "in.tsv", "--corpus", "in.tsv"]) == 0
    assert main([*command, "t.parquet", "--corpus", "in.tsv"]) == 2
    assert main([*command, "in.tsv", "--corpus", "t.parquet"]) == 2
    assert capsys.readouterr().err.count("also an input") == 2


def test_a_header_with_no_rows_gives_a_table_with_none():
    options = ["--groups", "I,III", "--corpus", "in.tsv", "--output", "t.parquet"]
    assert main(["features", "header.tsv", *options]) == 0
    assert len(FeatureTables(["t.parquet"]).columns) == 18


def test_groups_without_a_model_import_no_torch_and_print_no_result(tmp_path):
    (tmp_path / "one.tsv").write_text("".join(TABLE.splitlines(keepends=True)[:2]))
    script = (
        "import sys; from qe.cli import main\n"
        "main('features one.tsv --groups p_step ds --corpus in.tsv --output t.parquet'.split())\n"
        "print('torch' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout == "False\n"
    assert "18 features of 1 rows" in run.stderr


def test_unusable_pairs_of_a_corpus_are_left_out_and_counted(cli, tmp_path):
    (tmp_path / "corpus.tsv").write_text(f"src\tmt\na b c\tx\n\ty\n{'d ' * 15_000}\tz\n")
    (tmp_path / "one.tsv").write_text("src\tmt\na d\tx\n")
    options = ["--groups", "ds_gram", "--corpus", "corpus.tsv", "--output", "ds.parquet"]
    assert "2 empty or overlong pairs" in cli("features", "one.tsv", *options).err
    assert pandas.read_parquet("ds.parquet")["ds_gram.1"].tolist() == [0.5]
