"""Which threshold passes how much text, and at what risk."""

from statistics import NormalDist
from typing import Any

import numpy as np

from qe.data.triage import goodness
from qe.evaluation.bootstrap import CONFIDENCE
from qe.evaluation.metrics import Array
from qe.evaluation.results import scale_of

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)


def risks(column: Array, output: str, acceptable: float | None) -> dict[str, Any]:
    """For thresholds that pass each share of the rows: the share of those that is unacceptable.

    `column` holds gold and predicted values, (rows, 2). `acceptable` is the worst gold label that
    may pass; by default 70 of 100, an HTER of 0.3, or on another scale the median.
    """
    column = column[~np.isnan(column[:, 0])]
    if acceptable is None:
        usual = 70.0 if scale_of(column[:, 0]) == "0 to 100" else float(np.median(column[:, 0]))
        acceptable = 0.3 if output == "hter" else usual
    sign = goodness(1, output)
    gold, predicted = (sign * column).T
    rows = []
    for threshold in dict.fromkeys(np.quantile(predicted, 1 - np.array(SHARES), method="lower")):
        passed = gold[predicted >= threshold]
        risk = float(np.mean(passed < sign * acceptable))
        rows.append(
            {
                "threshold": float(sign * threshold),
                "passed": len(passed) / len(gold),
                "risk": risk,
                "interval": wilson(risk, len(passed)),
            }
        )
    return {"output": output, "acceptable": acceptable, "thresholds": rows}


def wilson(share: float, count: int) -> tuple[float, float]:
    """The interval of a proportion, which unlike the bootstrap's isn't empty at 0."""
    weight = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / count
    half = (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    centre = share + weight / 2
    return max(0.0, (centre - half) / (1 + weight)), min(1.0, (centre + half) / (1 + weight))
