"""Estimates of labelled rows, with their metrics."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from qe.data.estimates import Estimate
from qe.data.segments import Segment
from qe.evaluation.results import Result
from qe.evaluation.tally import Tally
from qe.inference.calibration import Calibration
from qe.inference.predictions import Prediction, to_estimate


class Assessment(NamedTuple):
    estimates: list[Estimate]
    result: Result

    @classmethod
    def of(
        cls,
        segments: Sequence[Segment],
        predictions: Sequence[Prediction],
        calibration: Calibration,
        resamples: int,
    ) -> Self:
        """By the same code as `qe score` and then `qe evaluate`."""
        rows = zip(segments, predictions, strict=True)
        estimates = [to_estimate(segment, prediction, calibration) for segment, prediction in rows]
        tally = Tally.of(segments, (estimate.as_labels() for estimate in estimates))
        return cls(estimates, Result.of(tally, resamples))
