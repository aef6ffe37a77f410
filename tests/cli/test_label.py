import pytest

from qe.data.reader import Data
from qe.data.segments import format_tags
from tests import toy


@pytest.mark.parametrize(
    ("translation", "post_edit", "hter", "tags", "gaps"),
    [
        ("Der Hund schläft.", "Der Hund schläft.", 0, "OK OK OK OK", "OK OK OK OK OK"),
        ("Der Hund schläft.", "Der Kater schläft tief.", 2 / 5, "OK BAD OK OK", "OK OK OK BAD OK"),
        ("der Hund", "Der Hund", 0, "BAD OK", "OK OK OK"),
        ("b c d a", "a b c d", 1 / 4, "OK OK OK BAD", "BAD OK OK OK OK"),
        ("a b c", "x", 1, "BAD BAD BAD", "OK OK OK OK"),
        ("我喜欢北京。", "我喜欢上海。", 1 / 4, "OK OK BAD OK", "OK OK OK OK OK"),
    ],
)
def test_labels_worked_out_on_paper(cli, tmp_path, translation, post_edit, hter, tags, gaps):
    toy.write_tsv(tmp_path / "a.tsv", [{"src": "s", "mt": translation, "pe": post_edit}])
    (row,) = cli("label", "a.tsv").rows
    assert (row["hter"], row["tags"], row["gap_tags"]) == (pytest.approx(hter), tags, gaps)


def test_the_output_is_training_data_and_keeps_other_rows_and_columns(cli, tmp_path):
    (tmp_path / "a.tsv").write_text('src\tmt\tpe\tjob\ns\t"Ja", gut\tJa, gut\t7\ns\tNein\t\t8\n')
    assert cli("label", "a.tsv", "--output", "b.tsv").status == 0
    first, second = Data("b.tsv")
    assert first.tags == (True, False, True, False, False)
    assert (second.translation, second.tags, second.extras) == ("Nein", None, {"job": "8"})


def test_a_file_without_post_edits_is_refused(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("src\tmt\na\tb\n")
    finished = cli("label", "a.tsv")
    assert finished.status == 2
    assert "post_edit" in finished.err


@pytest.mark.parametrize("post_edit", ["Ja , er 's gut .", "Ja, er gut."])
def test_a_post_edit_beside_tokens_may_be_tokenised_or_raw(cli, tmp_path, post_edit):
    row = {"src": "s", "mt": "Ja, gut.", "tokens": "Ja , gut .", "pe": post_edit}
    toy.write_tsv(tmp_path / "a.tsv", [row])
    (row,) = cli("label", "a.tsv").rows
    assert row["hter"] == pytest.approx(2 / 6 if "'s" in post_edit else 1 / 5)


def test_it_gives_mlqe_pes_own_labels(cli, mlqe_pe):
    rows = zip(cli("label", "mlqe-pe:ro-en:dev").rows, Data("mlqe-pe:ro-en:dev"), strict=True)
    same = [
        abs(row["hter"] - gold.hter) < 1e-6 and row["tags"] == format_tags(gold.tags)
        for row, gold in rows
    ]
    assert sum(same) >= 995
