import json
import random
import statistics

import pytest

from tests import toy


@pytest.fixture
def gold(tmp_path):
    rows = toy.rows(200, seed=5)
    toy.write_tsv(tmp_path / "gold.tsv", rows)
    return rows


def noisy(path, rows, noise, scale=1.0):
    rng = random.Random(path.name)
    numbers = [(row["score"] + rng.gauss(0, noise)) * scale for row in rows]
    path.write_text("".join(f"{number}\n" for number in numbers))
    return numbers


def test_the_headline_is_the_mean_of_the_pairs(cli, tmp_path, gold):
    numbers = noisy(tmp_path / "a.txt", gold, 20)
    (result,) = cli("evaluate", "gold.tsv", "a.txt", "--json").rows
    scores = [row["score"] for row in gold]
    expected = [statistics.correlation(scores[n::2], numbers[n::2]) for n in (0, 1)]
    assert [pair["score"]["pearson"] for pair in result["pairs"].values()] == pytest.approx(
        expected
    )
    assert result["score"]["pearson"] == pytest.approx(statistics.fmean(expected))
    low, high = result["intervals"]["score"]["pearson"]
    assert low < result["score"]["pearson"] < high
    assert (result["n"], result["pairs"]["en-de"]["n"]) == (200, 100)


def test_errors_are_given_only_where_the_scales_agree(cli, tmp_path, gold):
    noisy(tmp_path / "same.txt", gold, 5)
    noisy(tmp_path / "other.txt", gold, 5, scale=0.01)
    same, other = cli("evaluate", "gold.tsv", "same.txt", "other.txt", "--json").rows
    assert same["score"]["rmse"] == pytest.approx(5, rel=0.2)
    assert set(other["score"]) == {"pearson", "spearman"}


def test_a_real_difference_is_significant(cli, tmp_path, gold):
    noisy(tmp_path / "good", gold, 10)
    noisy(tmp_path / "poor", gold, 40)
    good, poor = cli("evaluate", "gold.tsv", "good", "poor", "--json").rows
    assert good["against"]["poor"]["score"]["significant"]
    assert poor["against"]["good"]["score"]["difference"] < 0
    assert "good less poor" in cli("evaluate", "gold.tsv", "good", "poor").out


def test_equally_good_systems_seldom_differ_significantly(cli, tmp_path, gold):
    names = [f"system{number}" for number in range(25)]
    for name in names:
        noisy(tmp_path / name, gold, 10)
    results = cli("evaluate", "gold.tsv", *names, "--json", "--resamples", 200).rows
    found = [other["score"]["significant"] for r in results for other in r["against"].values()]
    assert statistics.fmean(found) < 0.12


def test_constant_predictions_have_an_undefined_correlation(cli, tmp_path, gold):
    (tmp_path / "a.txt").write_text("50\n" * 200)
    assert cli("evaluate", "gold.tsv", "a.txt", "--json").rows[0]["score"]["pearson"] is None
    assert "undefined" in cli("evaluate", "gold.tsv", "a.txt").out


def test_gold_comes_from_post_edits_and_results_are_given_by_system(cli, tmp_path):
    (tmp_path / "gold.tsv").write_text(
        "engine\tsrc\tmt\tpe\nA\ts\ta b.\ta c.\nA\ts\ta b\ta b\nB\ts\tx\ty\n"
    )
    words = [
        [(0, 1, "OK"), (2, 3, "BAD"), (3, 4, "BAD")],
        [(0, 1, "OK"), (2, 3, "OK")],
        [(0, 1, "OK")],
    ]
    with (tmp_path / "a.jsonl").open("w") as file:
        for text, spans in zip(["a b.", "a b", "x"], words, strict=True):
            tagged = [{"start": start, "end": end, "tag": tag} for start, end, tag in spans]
            row = {"source": "s", "translation": text, "hter": 0.5, "words": tagged}
            print(json.dumps(row), file=file)
    (result,) = cli("evaluate", "gold.tsv", "a.jsonl", "--json").rows
    assert result["hter"]["mae"] == pytest.approx((1 / 6 + 1 / 2 + 1 / 2) / 3)
    assert result["words"]["mcc"] == pytest.approx((1 * 3 - 1 * 1) / (2 * 2 * 4 * 4) ** 0.5)
    assert result["systems"]["A"]["words"]["f1_bad"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ("src\tmt\tscore\ns\ta, b\t1\n", "has 1 predictions, but there are 2"),
        ("src\tmt\tscore\nt\tc\t1\ns\ta, b\t2\n", "line 2: the source is 't'"),
        ("src\tmt\tscore\ns\ta, b\t1\nt\tc\t\n", "line 3: no prediction of score"),
        ("src\tmt\ttokens\ttags\ns\ta, b\ta , b\tOK OK OK\nt\tc\tc\tOK\n", "other words"),
        ("src\tmt\thter\ns\ta, b\t1\nt\tc\t0\n", "predicts nothing"),
        ("0.5\nnan\n", "line 2"),
    ],
)
def test_predictions_that_do_not_match_are_refused(cli, tmp_path, predictions, message):
    (tmp_path / "gold.tsv").write_text("src\tmt\tscore\ttags\ns\ta, b\t1\tOK BAD\nt\tc\t2\tOK\n")
    (tmp_path / "a.tsv").write_text(predictions)
    finished = cli("evaluate", "gold.tsv", "a.tsv")
    assert finished.status == 2
    assert message in finished.err


def test_coverage_and_calibration_worked_out_on_paper(cli, tmp_path):
    header = "source\ttranslation\tscore\ttags"
    (tmp_path / "g.tsv").write_text(f"{header}\ns\ta b\t50\tOK BAD\ns\tc d\t90\tOK OK\n")
    (tmp_path / "p.tsv").write_text(
        f"{header}\tp_bad\tscore_low\tscore_high\n"
        "s\ta b\t55\tOK BAD\t0.15 0.85\t40\t70\n"
        "s\tc d\t70\tOK BAD\t0.15 0.85\t65\t75\n"
    )
    (found,) = cli("evaluate", "g.tsv", "p.tsv", "--json").rows
    assert (found["score"]["coverage"], found["score"]["width"]) == (0.5, 20)
    assert found["words"]["ece"] == pytest.approx((0.15 + 0.35) / 2)


def test_the_interval_of_very_many_rows_is_as_wide_as_theory_says(cli, tmp_path):
    rng, count = random.Random(0), 60_000
    gold = [rng.gauss(0, 1) for _ in range(count)]
    (tmp_path / "g.tsv").write_text("src\tmt\tscore\n" + "".join(f"s\tt\t{g}\n" for g in gold))
    (tmp_path / "p.txt").write_text("".join(f"{g + rng.gauss(0, 1)}\n" for g in gold))
    (found,) = cli("evaluate", "g.tsv", "p.txt", "--json", "--resamples", 300).rows
    low, high = found["intervals"]["score"]["pearson"]
    assert low < found["score"]["pearson"] < high
    assert high - low == pytest.approx(2 * 1.96 * (1 - 0.5) / count**0.5, rel=0.2)
