"""The losses for sentence labels and tags. A row adds nothing to a loss whose label it lacks."""

import math
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from qe.data.segments import SENTENCE_OUTPUTS, Segment
from qe.inference.calibration import Scale
from qe.networks.network import Outputs

HTER_DEVIATION = 0.25
"""About HTER's standard deviation, so that its loss is of the size of the standardised score's."""


def losses_of(
    name: str, outputs: Outputs, segments: Sequence[Segment], scale: Scale, bad_weight: float
) -> Tensor:
    """For each label: the squared error of `score` or `hter`, or the cross-entropy of a tag.

    With no labelled row it is empty but still depends on the output, as DDP needs.
    """
    predicted: Tensor = getattr(outputs, name).float()
    gold = predicted.new_tensor([value for s in segments for value in _labels(s, name, scale)])
    known = ~gold.isnan()
    predicted, gold = predicted[known], gold[known]
    if name == "hter":
        return ((predicted - gold.clamp(max=1)) / HTER_DEVIATION).square()
    if name == "score":
        return (predicted - gold).square()
    weights = 1 + (bad_weight - 1) * gold
    return functional.binary_cross_entropy_with_logits(predicted, gold, weights, reduction="none")


def _labels(segment: Segment, name: str, scale: Scale) -> Sequence[float]:
    if name not in SENTENCE_OUTPUTS:
        return segment.tags_of(name) or [math.nan] * segment.count(name)
    label = getattr(segment, name)
    if label is None:
        return [math.nan]
    return [(label - scale.mean) / scale.deviation if name == "score" else label]
