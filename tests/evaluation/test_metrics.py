import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from qe.data.segments import Segment
from qe.evaluation import metrics
from qe.evaluation.bootstrap import interval, resampled_weights
from qe.evaluation.thresholds import CANDIDATES, best_threshold

REFERENCES = {
    metrics.pearson: lambda x, y: stats.pearsonr(x, y).statistic,
    metrics.spearman: lambda x, y: stats.spearmanr(x, y).statistic,
    metrics.mae: reference.mean_absolute_error,
    metrics.rmse: reference.root_mean_squared_error,
}


@pytest.mark.parametrize("formula", REFERENCES)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e9)])
def test_a_weighted_metric_is_the_plain_one_on_repeated_rows(formula, scale, offset):
    rng = np.random.default_rng(0)
    gold = rng.integers(6, size=40) * scale + offset
    predicted = gold + rng.integers(6, size=40) * scale
    (weights,) = resampled_weights(40, 5, rng)
    expected = [
        REFERENCES[formula](np.repeat(gold, row), np.repeat(predicted, row))
        for row in weights.astype(int)
    ]
    found = formula(gold.astype(float), predicted.astype(float), weights)
    assert found == pytest.approx(expected, rel=1e-6)


def test_spearman_with_very_many_ties():
    gold = np.random.default_rng(0).integers(2, size=200_000).astype(float)
    assert metrics.spearman(gold, -gold, np.ones((1, len(gold)))) == pytest.approx([-1])


@pytest.mark.parametrize("formula", [metrics.pearson, metrics.spearman])
def test_a_correlation_with_a_constant_is_undefined(formula):
    assert np.isnan(formula(np.arange(7.0), np.full(7, 0.1), np.ones((1, 7)))).all()


@pytest.mark.parametrize("bad_rate", [0, 0.3, 1])
def test_tag_metrics_agree_with_scikit_learn_even_for_a_constant_tagger(bad_rate):
    rng = np.random.default_rng(0)
    gold, predicted = rng.random(200) < 0.2, rng.random(200) < bad_rate
    found = metrics.tag_metrics(reference.confusion_matrix(gold, predicted).ravel().astype(float))
    ok, bad = reference.f1_score(gold, predicted, average=None)
    mcc = reference.matthews_corrcoef(gold, predicted)
    assert found == pytest.approx({"mcc": mcc, "f1_bad": bad, "f1_ok": ok, "f1_mult": ok * bad})


def test_intervals_hold_the_true_correlation_about_95_times_in_100():
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(200):
        gold, predicted = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 150).T
        (weights,) = resampled_weights(150, 300, rng)
        low, high = interval(metrics.pearson(gold, predicted, weights))
        hits += low <= 0.6 <= high
    assert 178 <= hits <= 198


def test_no_threshold_beats_the_chosen_one():
    rng = np.random.default_rng(0)
    gold = rng.random(300) < 0.2
    p_bad = (0.2 * gold + 0.4 * rng.random(300)).tolist()
    segment = Segment("s", "t", tags=tuple(gold.tolist()))

    def mcc(threshold):
        return reference.matthews_corrcoef(gold, np.array(p_bad) >= threshold)

    chosen = best_threshold("words", [segment], [p_bad])
    assert mcc(chosen) == pytest.approx(max(map(mcc, CANDIDATES)))
