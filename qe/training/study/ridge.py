"""Ridge regression on sentence vectors joined with any feature columns, a set in milliseconds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from qe.evaluation.metrics import Array
from qe.inference.calibration import FEATURE_TRIM, Calibration, Scale
from qe.training.study.splits import SPLITS, Predictions, Splits

VECTOR_PENALTIES = 10 ** np.arange(-2, 3.1, 0.25)  # Times the vectors' size.
FEATURE_PENALTIES = 10.0 ** np.arange(0, 7)  # The last all but removes a useless group.


class _Residuals(NamedTuple):
    """What the vectors alone, at one penalty, leave unexplained of each feature and the label."""

    of: Mapping[str, Array]  # for each split, (rows, columns + 1)
    leverage: Array  # (training rows,)


class Ridge:
    """A few features among thousands of dimensions would be shrunk to nothing by one penalty, so
    they have their own. Both are chosen by exact leave-one-out error on the training rows.

    Regressing on vectors and features together equals regressing the label's residuals on the
    features' residuals, so the vectors are decomposed once for all sets of features.
    """

    def __init__(self, splits: Splits, vectors: Mapping[str, Array]) -> None:
        self.columns = splits.columns
        self.mean_label = splits.labels("train").mean()
        features = _normalised(splits)
        self.features = features["train"]
        texts = [(row.source, row.translation) for row in splits.rows["train"]]
        counts = Counter(texts)
        # A repeated row that is left out is still predicted from its twin, which rewards memory.
        single = np.array([counts[text] == 1 for text in texts])
        self.judged = single if single.any() else ~single

        # Held-out labels stay out: with 0 in their place, a residual is minus the prediction.
        labels = {split: np.zeros(len(splits.rows[split])) for split in SPLITS}
        labels["train"] = splits.labels("train") - self.mean_label
        targets = {split: np.column_stack([features[split], labels[split]]) for split in SPLITS}
        self.residuals = list(_residuals(vectors, targets))

    def predict(self, columns: Sequence[str]) -> Predictions:
        chosen = [self.columns.index(column) for column in columns]
        _, weights, best = min(self._candidates(chosen), key=lambda candidate: candidate[0])
        validation, test = (
            self.mean_label + best.of[split][:, chosen] @ weights - best.of[split][:, -1]
            for split in Predictions._fields
        )
        return Predictions(validation[None], test[None])

    def _candidates(self, chosen: list[int]) -> Iterator[tuple[float, Array, _Residuals]]:
        """For each pair of penalties, the leave-one-out error and the features' weights."""
        features = self.features[:, chosen]
        for residuals in self.residuals:
            rest, label = residuals.of["train"][:, chosen], residuals.of["train"][:, -1]
            gram, moments = features.T @ rest, features.T @ label
            for penalty in FEATURE_PENALTIES:
                inverse = np.linalg.inv(gram + penalty * np.eye(len(chosen)))
                weights = inverse @ moments
                leverage = residuals.leverage + np.vecdot(rest @ inverse, rest)
                errors = (label - rest @ weights) / (1 - leverage)
                yield float(np.mean(errors[self.judged] ** 2)), weights, residuals


def _normalised(splits: Splits) -> dict[str, Array]:
    """As a trained model normalises them, which also centres the training rows."""
    columns = zip(splits.columns, splits.features("train").T, strict=True)
    scales = {name: Scale.of(values, FEATURE_TRIM) for name, values in columns}
    calibration = Calibration(splits.label, features=scales)
    return {
        split: calibration.normalised_features(rows, torch.device("cpu")).double().numpy()
        for split, rows in splits.rows.items()
    }


def _residuals(vectors: Mapping[str, Array], targets: Mapping[str, Array]) -> Iterator[_Residuals]:
    mean, deviation = vectors["train"].mean(0), vectors["train"].std(0).clip(1e-6)
    standard = {split: (values - mean) / deviation for split, values in vectors.items()}
    variances, axes = np.linalg.eigh(standard["train"].T @ standard["train"])
    rotated = {split: values @ axes for split, values in standard.items()}
    moments, squares = rotated["train"].T @ targets["train"], rotated["train"] ** 2
    for penalty in VECTOR_PENALTIES * len(axes):
        shrink = 1 / (variances + penalty)
        weights = shrink[:, None] * moments
        of = {split: targets[split] - rotated[split] @ weights for split in rotated}
        yield _Residuals(of, squares @ shrink + 1 / len(squares))  # The last term is the intercept.
