import html
import json
import os
import re
import shutil
import statistics
import subprocess

import pytest
from scipy import stats

from qe.evaluation.risk import wilson
from tests import toy


@pytest.fixture
def systems(cli, toy_model, tmp_path):
    """Scores two systems' files: one that is always right, and one that isn't."""
    rows, right = toy.rows(60, seed=1), toy.parallel(60, seed=1)
    files = {"en": [r["source"] for r in rows], "poor": [r["translation"] for r in rows]}
    for name, lines in (files | {"good": [r["translation"] for r in right]}).items():
        (tmp_path / name).write_text("\n".join(lines))
    line = ["score", "--source", "en", "--translation", "poor", "--translation", "good"]
    return lambda *options: cli(*line, "--model", toy_model, *options)


def test_systems_get_a_row_each_and_are_compared(cli, systems):
    rows = systems().rows
    assert [(r["id"], r["system"]) for r in rows[:3]] == [
        ("0", "poor"),
        ("0", "good"),
        ("1", "poor"),
    ]
    for name in ("a.jsonl", "a.csv"):
        systems("--output", name)
        (found,) = cli("report", name, "--json").rows
        poor, good = ([row["score"] for row in rows[n::2]] for n in (0, 1))
        assert found["systems"]["poor"]["mean"] == pytest.approx(statistics.fmean(poor))
        (comparison,) = found["comparisons"]
        expected = stats.ttest_rel(poor, good).confidence_interval()
        assert comparison["interval"] == pytest.approx(expected, abs=1.5)
        assert comparison["significant"]
    assert rows[0]["signature"] in cli("report", "a.csv").out


def test_the_best_translation_of_each_source_is_picked(systems):
    rows = systems().rows
    best = [
        max(pair, key=lambda row: row["score"]) for pair in zip(rows[::2], rows[1::2], strict=True)
    ]
    assert systems("--pick-best").rows == best


def test_a_threshold_flags_rows_and_a_limit_sets_the_status(cli, systems):
    rows = systems("--threshold", 60).rows
    assert ["review" in row["flags"] for row in rows] == [row["score"] < 60 for row in rows]
    poor = statistics.fmean(row["score"] for row in rows[::2])
    assert systems("--fail-under", poor + 1, "--output", "a.tsv").status == 1
    assert cli("report", "a.tsv", "--fail-under", poor + 1).status == 1
    (found,) = cli("report", "a.tsv", "--fail-under", poor - 1, "--threshold", 60, "--json").rows
    assert found["flags"]["review"] == sum(row["score"] < 60 for row in rows)


def write(path, rows):
    base = {"source": "s", "translation": "t", "signature": "primary:score"}
    path.write_text("".join(json.dumps(base | row) + "\n" for row in rows))


def test_for_hter_lower_is_better_and_any_column_groups(cli, tmp_path):
    rows = [{"hter": h, "score": 99, "job": j} for h, j in [(0.1, "a"), (0.3, "a"), (0.8, "b")]]
    write(tmp_path / "a.jsonl", [row | {"signature": "primary:hter"} for row in rows])
    (found,) = cli("report", "a.jsonl", "--by", "job", "--threshold", 0.5, "--json").rows
    assert (found["groups"]["a"]["mean"], found["flags"]) == (pytest.approx(0.2), {"review": 1})
    assert cli("report", "a.jsonl", "--fail-under", 0.3).status == 1
    assert "no row has" in cli("report", "a.jsonl", "--by", "jbo").err


def test_scores_of_different_models_are_not_mixed(cli, tmp_path):
    write(tmp_path / "a.jsonl", [{"score": 1}, {"score": 2, "signature": "another"}])
    assert "don't compare" in cli("report", "a.jsonl").err


def test_evaluate_gives_each_thresholds_risk(cli, tmp_path):
    gold = [20, 80, 30, 90, 60, 75, 85, 95]
    write(tmp_path / "gold.jsonl", [{"score": score} for score in gold])
    (tmp_path / "a.txt").write_text("\n".join("12345678"))
    triage = cli("evaluate", "gold.jsonl", "a.txt", "--json").rows[0]["triage"]
    found = {row["threshold"]: (row["passed"], row["risk"]) for row in triage["thresholds"]}
    assert (found[6], found[4], found[1]) == ((3 / 8, 0), (5 / 8, 1 / 5), (1, 3 / 8))
    assert wilson(0.2, 5) == pytest.approx(stats.binomtest(1, 5).proportion_ci(method="wilson"))


@pytest.fixture
def browse(tmp_path):
    """Opens a page in Chromium, runs some JavaScript in it, and gives what that returns."""
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")

    def browse(page, script):
        driver = f"<script>document.title = JSON.stringify((() => {{ {script} }})())</script>"
        (tmp_path / "driven.html").write_text(page.read_text("utf-8") + driver, "utf-8")
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
        flags += ["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"]
        flags += [
            f"--user-data-dir={tmp_path / 'profile'}",
            *["--no-sandbox"] * (os.geteuid() == 0),
        ]
        line = [chromium, *flags, (tmp_path / "driven.html").as_uri()]
        shown = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120).stdout
        return json.loads(html.unescape(re.search("<title>(.*?)</title>", shown)[1]))

    return browse


def test_the_page_in_a_browser(cli, tmp_path, browse):
    markup = "</script><img src=x><!-- 😀 falsch"
    words = [{"start": 0, "end": 26, "tag": "OK"}, {"start": 27, "end": 33, "tag": "BAD"}]
    gaps = [{"tag": tag} for tag in ("OK", "OK", "BAD")]
    rows = [{"score": 10 + n / 1000, "translation": f"row {n}."} for n in range(20_100)]
    rows.append({"score": 1, "translation": markup, "words": words, "gaps": gaps, "system": "<b>"})
    rows.append({"score": 2, "translation": "שלום, world", "flags": ["long"]})
    write(tmp_path / "a.jsonl", rows)
    assert cli("report", "a.jsonl", "--output", "a.html").status == 0
    found = browse(
        tmp_path / "a.html",
        """
        const texts = () => [...body.rows].map(row => row.cells[3].firstChild.textContent);
        const set = (input, value) => {
            input.value = value;
            input.dispatchEvent(new Event("input", {bubbles: true}));
            const shown = texts();
            input.value = "";
            return shown;
        };
        const found = {
            first: texts(),
            marks: [...body.rows[0].querySelectorAll("mark")].map(mark => mark.textContent),
            direction: getComputedStyle(body.rows[1].cells[3].firstChild).direction,
            injected: document.querySelectorAll("img, b").length,
        };
        more.click(); more.click();
        found.listed = [count.value, rows.at(-1).translation[0]];
        return {...found, all: texts(), searched: set(search, "ROW 123."), worse: set(limit, 5),
                flagged: set(flag, "long")};
        """,
    )
    assert found["first"][:3] == [markup, "שלום, world", "row 0."]
    assert (len(found["first"]), len(found["all"]), found["all"][-1]) == (200, 600, "row 597.")
    assert found["listed"] == ["20,000 rows.", "row 19997."]
    assert (found["marks"], found["direction"], found["injected"]) == (["falsch", ""], "rtl", 0)
    assert (found["searched"], len(found["worse"]), len(found["flagged"])) == (["row 123."], 2, 1)


def test_score_writes_the_same_page_as_report(cli, systems, tmp_path):
    systems("--output", "direct.html")
    systems("--output", "a.jsonl")
    cli("report", "a.jsonl", "--output", "later.html")
    assert (tmp_path / "direct.html").read_text() == (tmp_path / "later.html").read_text()
