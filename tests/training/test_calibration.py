import random
import statistics

import numpy as np
import pytest

import qe
from qe.inference.intervals import Intervals
from tests import toy


def noisy(count, seed):
    """Raters disagree about birds, and a fifth of the nonsense passes for right."""
    rng, rows = random.Random(seed), toy.only(["score", "tags"], toy.rows(count, seed))
    for row in rows:
        row["score"] += rng.gauss(0, 25 if "bird" in row["source"] else 2)
        tags = ["OK" if rng.random() < 0.2 else tag for tag in row["tags"].split()]
        row["tags"] = " ".join(tags)
    return rows


def test_intervals_and_probabilities_hold_on_new_rows(cli, toy_recipe, tmp_path):
    data = []
    for seed, split in enumerate(("train", "validation", "test")):
        data += [f"--data.{split}", toy.write_tsv(tmp_path / f"{split}.tsv", noisy(500, seed))]
    assert cli("fit", "--config", toy_recipe, *data, "--model.bad_weight", 20).status == 0
    (found,) = cli("test", "--name", "toy", "--json").rows
    assert 0.85 < found["score"]["coverage"] < 0.95
    assert found["words"]["ece"] < 0.03

    rows = cli("score", "test.tsv", "--model", "checkpoints/toy").rows
    assert all(row["interval"][0] <= row["score"] <= row["interval"][1] for row in rows)
    nonsense = [w["p_bad"] for row in rows for w in row["words"] if w["text"] in toy.NONSENSE]
    assert statistics.fmean(nonsense) == pytest.approx(0.8, abs=0.05)  # Not the loss's 0.99.
    widths = {True: [], False: []}
    for row in rows:
        widths["bird" in row["source"]].append(row["interval"][1] - row["interval"][0])
    assert statistics.fmean(widths[True]) > 1.3 * statistics.fmean(widths[False])


def test_intervals_cover_each_kind_of_row_though_the_vectors_outnumber_the_rows():
    def draw(count, rng):
        kinds = rng.integers(2, size=count)
        vectors = rng.normal(size=(count, 600)) + 2 * kinds[:, None]
        return kinds, vectors, rng.normal(size=count) * (1 + 3 * kinds)

    rng = np.random.default_rng(0)
    intervals = Intervals.fit(*draw(500, rng)[1:])
    kinds, vectors, errors = draw(4000, rng)
    low, high = intervals.around(np.zeros(4000), vectors).T
    for kind in (0, 1):
        assert ((low <= errors) & (errors <= high))[kinds == kind].mean() == pytest.approx(
            0.9, abs=0.05
        )


def test_too_few_validation_rows_give_no_interval(cli, toy_recipe, tmp_path):
    toy.write_tsv(tmp_path / "few.tsv", toy.rows(20, seed=1))
    cli("fit", "--config", toy_recipe, "--data.validation", "few.tsv", "--trainer.max_epochs", 1)
    assert qe.load("checkpoints/toy").score(["cat"], ["Katze"])[0].interval is None
