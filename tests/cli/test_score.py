import csv
import json
import subprocess
import sys

import pytest

from qe.inference.scorer import Scorer
from tests import toy


@pytest.fixture
def score(cli, toy_model, tmp_path):
    def score(content, *options):
        (tmp_path / "in.tsv").write_text(content, encoding="utf-8")
        return cli("score", "in.tsv", "--model", toy_model, *options)

    return score


def test_a_row_of_json(score):
    (row,) = score("note\tsrc\tmt\tscore\twords\nkeep\tthe cat\tdie zang\t12\t2\n").rows
    assert list(row)[:3] == ["id", "source", "translation"]
    assert (row["id"], row["note"], row["flags"]) == ("0", "keep", [])
    assert (row["gold_score"], row["gold_words"]) == (12, "2")
    assert row["words"][1] | {"p_bad": 1} == {
        "text": "zang",
        "start": 4,
        "end": 8,
        "p_bad": 1,
        "tag": "BAD",
    }
    assert list(row["gaps"][0]) == ["position", "p_bad", "tag"]


def test_parallel_files_and_pretokenized_words(cli, toy_model, tmp_path):
    (tmp_path / "a").write_text("the cat.\nthe dog\n")
    (tmp_path / "b").write_text("die Katze.\n\n")
    options = ("score", "--source", "a", "--translation", "b", "--model", toy_model)
    first, second = cli(*options).rows
    assert (len(first["words"]), second["flags"]) == (3, ["empty_translation"])
    assert len(cli(*options, "--pretokenized").rows[0]["words"]) == 2


def test_rows_keep_their_order_across_blocks(score):
    lines = "".join(f"{n % 7}\tcat {'big ' * (n % 9)}\tKatze {n}\n" for n in range(2500))
    rows = score("id\tsrc\tmt\n" + lines).rows
    assert [(r["id"], r["translation"]) for r in rows] == [
        (str(n % 7), f"Katze {n}") for n in range(2500)
    ]


def test_a_header_alone_scores_to_an_empty_result(score):
    assert score("src\tmt\n").rows == []


def test_every_format_evaluates_alike(cli, toy_model, tmp_path):
    rows = toy.rows(20, seed=3)
    awkward = ['=1+1 "zang"', "- die, Katze;", '<g id="1"> @ a\rb', "die\u2028zang"]
    for row, translation in zip(rows, awkward, strict=False):
        row.update(translation=translation, post_edit="die Katze")
        del row["tags"], row["gap_tags"]
    (tmp_path / "gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    names = ["a.jsonl", "a.tsv", "a.csv", "a.jsonl.gz"]
    for name in names:
        assert cli("score", "gold.jsonl", "--model", toy_model, "--output", name).status == 0
    first, *others = cli("evaluate", "gold.jsonl", *names, "--json", "--resamples", 0).rows
    assert {"score", "hter", "words", "gaps", "source_words"} <= first.keys()
    assert all(other["pairs"] == first["pairs"] for other in others)


def test_csv_holds_no_formula(score, tmp_path):
    score("src\tmt\t=head\n=1+1\t@SUM(A1)\t-2+3\n+x\t-5\t\n", "--output", "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == ["-5"]


def test_the_table_marks_bad_words_and_shows_markup_as_text(score):
    rows = "the cat\tdie zang\n[bold]a\x1b[2J\x07:smile:\tdie Katze\n"
    shown = score("src\tmt\n" + rows, "--format", "table").out
    assert "die [zang]" in shown
    assert "[bold]a\ufffd[2J\ufffd:smile:" in shown


def test_wmt_formats(score):
    content = "lp\tsrc\tmt\nen-de\tcat\tKatze\nen-xx\tthe cat\tdie zang\nen-de\tdog\tHund\n"
    lines = score(content, "--format", "wmt-score", "--method", "mine").out.splitlines()
    assert [line.split("\t")[:3] for line in lines] == [
        ["en-de", "mine", "0"],
        ["en-xx", "mine", "0"],
        ["en-de", "mine", "1"],
    ]
    assert float(lines[1].split("\t")[3]) == score(content).rows[1]["score"]
    words = score(content, "--format", "wmt-words").out.splitlines()
    assert words[1:3] == ["en-xx\tqe\tMT\t0\t0\tdie\tOK", "en-xx\tqe\tMT\t0\t1\tzang\tBAD"]
    assert len(score(content, "--format", "wmt-gaps").out.splitlines()) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "in.tsv"], "is also an input"),
        (["--output", "nowhere/out.tsv"], "doesn't exist"),
        (["--output", "out.xlsx"], "end the name in"),
        (["--format", "wmt-score"], "--pair"),
        (["--model", "bsae"], "no model called 'bsae'"),
        (["--device", "abacus"], "can't be used"),
    ],
)
def test_a_mistake_exits_2_with_a_message(score, tmp_path, options, message):
    finished = score("src\tmt\na\tb\n", *options)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.tsv"]


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 2)]
)
def test_an_interrupted_run_leaves_the_earlier_output(
    score, tmp_path, monkeypatch, failure, status
):
    stream = Scorer.stream

    def interrupted(*arguments):
        yield next(stream(*arguments))
        raise failure

    monkeypatch.setattr(Scorer, "stream", interrupted)
    (tmp_path / "out.jsonl").write_text("earlier")
    assert score("src\tmt\na\tb\nc\td\n", "--output", "out.jsonl").status == status
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert not list(tmp_path.glob("*partial*"))


def test_a_closed_pipe_ends_it_quietly(command, toy_model, tmp_path):
    path = toy.write_tsv(tmp_path / "in.tsv", toy.rows(1000, seed=0))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "score", path, "--model", toy_model], **pipes) as process:
        assert json.loads(process.stdout.readline())["id"] == "0"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("arguments", [["--help"], ["score", "wrong.tsv"]])
def test_help_and_a_wrong_header_import_nothing_slow(tmp_path, arguments):
    (tmp_path / "wrong.tsv").write_text("a\tb\n")
    line = [sys.executable, "-X", "importtime", "-m", "qe", *arguments]
    finished = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("| ")[2].strip() for line in finished.stderr.splitlines()}
    assert "qe.cli" in imported
    assert not imported & {"torch", "numpy", "pyarrow", "transformers", "jieba"}


@pytest.mark.parametrize("format", ["table", "jsonl", "tsv", "wmt-words"])
def test_no_format_lets_text_act_on_a_terminal(score, monkeypatch, format):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    shown = score("lp\tsrc\tmt\nen-de\tcat\t\x1b]0;x\x07 \x9b2J\n", "--format", format).out
    assert "2J" in shown
    assert not any(control in shown for control in ("\x1b]", "\x07", "\x9b"))


def test_an_interrupted_run_resumes_without_scoring_finished_rows(score, tmp_path, monkeypatch):
    content = "src\tmt\n" + "".join(f"cat\tKatze {n}\n" for n in range(2100))
    expected = score(content).out
    predict, blocks = Scorer.predict, []

    def fails_once(scorer, block, tables):
        blocks.append(block[0].id)
        if len(blocks) == 3:
            raise KeyboardInterrupt
        return predict(scorer, block, tables)

    monkeypatch.setattr(Scorer, "predict", fails_once)
    assert score(content, "--output", "out.jsonl").status == 130
    journal = tmp_path / ".out.jsonl.journal"
    journal.write_bytes(journal.read_bytes()[:-50])  # As a kill while writing would leave it.
    assert score(content, "--output", "out.jsonl", "--resume").status == 0
    assert blocks == ["0", "1024", "2048", "1024", "2048"]
    assert (tmp_path / "out.jsonl").read_text() == expected
    assert not journal.exists()
