"""The shortcut through residuals, against scikit-learn on the joined matrix."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import Ridge as PlainRidge

from qe.data.segments import Segment
from qe.training.study import ridge
from qe.training.study.splits import Splits

SIZES = {"train": 40, "validation": 7, "test": 9}


def problem(size, seed=0):
    generator = np.random.default_rng(seed)
    vectors = {split: generator.normal(3, 2, (count, size)) for split, count in SIZES.items()}
    rows = {}
    for split, count in SIZES.items():
        features = generator.normal(size=(count, 3))
        labels = vectors[split][:, :4].sum(1) + features[:, 0] + generator.normal(size=count)
        rows[split] = [
            Segment(str(n), split, score=labels[n], features=tuple(features[n]))
            for n in range(count)
        ]
    return Splits(rows, ("a", "b", "c"), "score"), vectors


@pytest.mark.parametrize(("size", "chosen"), [(6, []), (6, [0, 2]), (60, [0])])
def test_it_equals_one_regression_with_the_penalties_that_leaving_rows_out_prefers(
    monkeypatch, size, chosen
):
    monkeypatch.setattr(ridge, "VECTOR_PENALTIES", np.array([0.01, 0.3, 10]))
    monkeypatch.setattr(ridge, "FEATURE_PENALTIES", np.array([1.0, 30]))
    splits, vectors = problem(size)
    low, high = np.quantile(splits.features("train"), [0.01, 0.99], axis=0)

    def joined(split, vector_penalty, feature_penalty):
        """Dividing a column by the root of its penalty makes that penalty 1."""
        features = splits.features(split).clip(low, high)
        features /= splits.features("train").clip(low, high).std(0) * feature_penalty**0.5
        scaled = vectors[split] / vectors["train"].std(0) / (vector_penalty * size) ** 0.5
        return np.hstack([scaled, features[:, chosen]])

    def left_out_error(penalties):
        x, y = joined("train", *penalties), splits.labels("train")
        fits = (PlainRidge().fit(np.delete(x, n, 0), np.delete(y, n)) for n in range(len(y)))
        return sum((fit.predict(x[n, None])[0] - y[n]) ** 2 for n, fit in enumerate(fits))

    best = min(itertools.product([0.01, 0.3, 10], [1, 30]), key=left_out_error)
    expected = PlainRidge().fit(joined("train", *best), splits.labels("train"))
    found = ridge.Ridge(splits, vectors).predict([splits.columns[at] for at in chosen])
    for split in ("validation", "test"):
        wanted = expected.predict(joined(split, *best))
        assert getattr(found, split)[0] == pytest.approx(wanted, abs=1e-4)
