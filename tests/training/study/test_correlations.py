import numpy as np
import pytest
from scipy.stats import pearsonr

from qe.data.segments import Segment
from qe.training.study.correlations import Figure, Resampler
from qe.training.study.splits import Splits

GOLD, NOISE = np.random.default_rng(0).normal(size=(2, 400))


def figure(predictions, pairs=(None,) * 400):
    rows = [
        Segment("a", "b", score=gold, pair=pair) for gold, pair in zip(GOLD, pairs, strict=True)
    ]
    resampler = Resampler(Splits({"test": rows}, (), "score"), "test")
    return Figure.of(resampler.over_seeds(resampler.by_seed(np.array(predictions))))


def test_the_interval_is_near_fisher_s():
    expected, found = pearsonr(GOLD, GOLD + NOISE), figure([GOLD + NOISE])
    assert found.value == pytest.approx(expected.statistic)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.015)


def test_several_pairs_give_the_mean_of_their_figures():
    predicted = GOLD + NOISE + 9 * (np.arange(400) < 100)
    expected = [pearsonr(GOLD[at], predicted[at]).statistic for at in (slice(100), slice(100, 400))]
    assert figure([predicted], ["a"] * 100 + ["b"] * 300).value == pytest.approx(np.mean(expected))


def test_seeds_that_disagree_widen_the_interval():
    found = figure([GOLD, -GOLD])
    assert found.value == pytest.approx(0)
    assert found.interval == pytest.approx((-1, 1))


def test_a_constant_s_correlation_is_undefined():
    assert str(figure([np.ones(400)])) == "undefined"
