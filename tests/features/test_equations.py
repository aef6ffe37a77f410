"""Each equation against a value worked out on paper, or against the obvious implementation."""

import math
import random
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.features_table6 import P_STEP_MEAN
from qe.cli import main
from qe.data.feature_tables import FeatureTables
from qe.data.reader import Data
from qe.features.groups import GROUPS, VARIANTS
from qe.features.meteor import meteor, terms
from qe.features.noise import mask_in_turn, post_edit
from qe.features.settings import Settings
from tests.features import obvious, tiny_models
from tests.features.tiny_models import PAIRS

MASK = -1
WORDS = st.lists(st.sampled_from("abcde"), max_size=9)


def assert_same(row, expected):
    """A ratio over a deviation near 0 magnifies rounding, so it gets more room."""
    for column, value in expected.items():
        room = 2e-2 if column.endswith("combo") else 1e-4
        assert row[column] == pytest.approx(value, rel=room, abs=room), column


def test_p_step_is_the_mean_the_population_deviation_and_their_ratio(features):
    table = features([("a", "b", [-1, -2, -6]), ("a", "b", [-0.5, -0.5]), ("a", "")])
    assert table.iloc[:, 2:].to_numpy().tolist() == [
        pytest.approx([-3, math.sqrt(14 / 3), -3 / math.sqrt(14 / 3)]),
        [-0.5, 0, -500],
        [0, 0, 0],
    ]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("the cat sat on it", "The cat sat on it", 1 - 0.5 / 5**3),
        ("a b c d", "c d a b", 1 - 0.5 * (2 / 4) ** 3),
        ("a b c d", "a b", 0.5 / (0.9 + 0.05) * (1 - 0.5 / 2**3)),  # P = 1, R = 1/2
        ("a b", "a x b x", 0.5 / (0.45 + 0.1) * (1 - 0.5)),  # P = 1/2, R = 1, two chunks
        ("café, sir", "cafe\u0301 , sir", 1 - 0.5 / 3**3),
        ("a", "b", 0),
        ("", "", 0),
    ],
)
def test_meteor_by_hand(reference, hypothesis, expected):
    assert meteor(terms(reference), terms(hypothesis)) == pytest.approx(expected)


@given(WORDS, WORDS)
def test_meteor_equals_the_obvious_one(reference, hypothesis):
    assert meteor(reference, hypothesis) == pytest.approx(obvious.meteor(reference, hypothesis))


def test_chinese_is_compared_by_words():
    assert terms("我喜欢北京。") == ["我", "喜欢", "北京", "。"]


def test_simple_noise_masks_each_token_once():
    copies = mask_in_turn([5, 6, 7], MASK, 10, random.Random(0))
    assert sorted(copies) == [[MASK, 6, 7], [5, MASK, 7], [5, 6, MASK]]


def test_algorithm_1_deletes_and_inserts_at_its_rates():
    """Of 100 tokens, round one keeps 80 and adds 8.1; two keeps 64 and 6.48, and adds 7.148."""
    chosen, generator = Settings(rounds=2, delete_rate=0.2, insert_rate=0.1), random.Random(0)
    samples = [post_edit(range(100), MASK, chosen, generator) for _ in range(2000)]
    kept = [[token for token in sample if token != MASK] for sample in samples]
    assert all(tokens == sorted(set(tokens)) for tokens in kept)
    assert statistics.fmean(map(len, kept)) == pytest.approx(64, abs=0.4)
    assert statistics.fmean(s.count(MASK) for s in samples) == pytest.approx(13.628, abs=0.3)


def test_ds_gram_by_hand(features, data_file):
    corpus = data_file([("a b c", "x"), ("d e", "x"), ("", "x")])
    row = features([("a b c d z", "x")], "--groups", "ds_gram", "--corpus", corpus).iloc[0, 2:]
    assert row.tolist() == [4 / 5, 2 / 4, 1 / 3, 0, 0]  # "c d" spans two sentences.


@pytest.mark.parametrize("count_copies", [False, True])
def test_training_data_features_equal_a_plain_search(
    features, data_file, monkeypatch, count_copies
):
    monkeypatch.setattr("qe.features.training_data.CORPUS_CHUNK", 37)
    generator = random.Random(0)

    def sentence(words="abcdef"):
        return " ".join(generator.choices(words, k=generator.choice([1, 2, 3, 5, 8, 12, 70])))

    corpus = [(sentence(), sentence()) for _ in range(90)]
    corpus += corpus[:5]
    rows = [*corpus[:8], *((sentence("abcdxy"), sentence()) for _ in range(8)), ("", "a")]
    options = ["--groups", "ds", "--corpus", data_file(corpus), *["--count-copies"] * count_copies]
    table = features(rows, *options)
    words = [(source.split(), target.split()) for source, target in corpus]
    for row, (_, found) in zip(rows, table.iterrows(), strict=True):
        assert_same(found, obvious.training_data(*row, words, count_copies))


def test_a_row_alone_in_the_corpus_finds_nothing(features, data_file):
    table = features(PAIRS[:1], "--groups", "III", "--corpus", data_file(PAIRS[:1]))
    assert table.iloc[0, 2:].tolist() == [0] * 15


def test_all_groups_but_dropout_equal_the_obvious_implementation(
    features, data_file, tiny_nmt, tiny_mlm
):
    chosen = Settings(samples=3, insert_rate=0.2, seed=5)
    options = ["--samples", 3, "--insert-rate", 0.2, "--seed", 5, "--corpus", data_file(PAIRS)]
    nmt, mlm = obvious.Nmt(tiny_nmt("t5")), obvious.Mlm(tiny_mlm)
    # A random model's samples have words in common with its own translations alone.
    rows = [(source, " ".join(nmt.translate(source).split()[:6])[:24]) for source, _ in PAIRS]
    table = features(rows, "--groups", "all", "--nmt", tiny_nmt("t5"), "--mlm", tiny_mlm, *options)
    assert len(GROUPS) == 24
    corpus = [(terms(source), terms(target)) for source, target in PAIRS]
    for at in (0, 1, 3):
        expected = obvious.all_features(*rows[at], nmt, mlm, corpus, chosen)
        assert set(expected) == set(table.columns[2:])
        assert_same(table.iloc[at], {c: v for c, v in expected.items() if not c.startswith("mc_")})
    assert [c for c in table.filter(regex="^(noise|mlm|mc)") if table[c].nunique() == 1] == []


def test_bert_as_the_masked_lm_with_a_limit_on_masks(features, tmp_path):
    folder = tiny_models.build_mlm(tmp_path / "bert", "bert")
    table = features(PAIRS, "--groups", "mlm", "--mlm", folder, "--masks", 4)
    mlm = obvious.Mlm(folder)
    for variant in VARIANTS:
        assert_same(table.iloc[2], mlm.noise(*PAIRS[2], variant, Settings(masks=4))[1])


def test_dropout_samples_are_distributed_like_torch_s_own(features, tiny_nmt):
    folder, samples = tiny_nmt("marian"), 200
    row = features(PAIRS[1:2], "--groups", "mc_p_step", "--nmt", folder, "--samples", 1000).iloc[0]
    nmt = obvious.Nmt(folder)
    nmt.model.train()
    torch.manual_seed(0)
    means = [statistics.fmean(nmt.log_probs(*PAIRS[1])) for _ in range(samples)]
    error = statistics.stdev(means) / math.sqrt(samples)
    assert row["mc_p_step.mean"] == pytest.approx(statistics.fmean(means), abs=3.5 * error)
    assert row["mc_p_step.std"] == pytest.approx(statistics.stdev(means), rel=0.2)


def test_at_a_rate_of_zero_the_dropout_groups_are_the_plain_model_s(
    features, tiny_nmt, monkeypatch
):
    monkeypatch.setattr("qe.features.translator.Translator.has_dropout", lambda _: True)
    folder, source = tiny_nmt("t5", dropout_rate=0.0), PAIRS[0][0]
    nmt = obvious.Nmt(folder)
    translation = nmt.translate(source) + " und"
    table = features([(source, translation)], "--groups", "mc", "--nmt", folder, "--samples", 2)
    assert_same(table.iloc[0], nmt.mc_dropout(source, translation, 2))
    assert 0 < table["mc_sim.mean"][0] < table["mc_sim_inner.mean"][0]


@pytest.mark.parametrize(("pair", "published"), P_STEP_MEAN.items())
def test_p_step_correlates_as_in_the_paper_s_table_6(mlqe_pe, tmp_path, pair, published):
    name, table = f"mlqe-pe:{pair}:test", str(tmp_path / "p_step.parquet")
    assert main(["features", name, "--groups", "p_step", "--output", table]) == 0
    rows = list(FeatureTables([table]).attach(Data(name), ["p_step.mean"]))
    found = statistics.correlation([r.features[0] for r in rows], [r.score for r in rows])
    assert found == pytest.approx(published, abs=0.005)
