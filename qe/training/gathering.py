"""Gathering every process's predictions, so that each metric is computed once, on all rows."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from qe.data.segments import OUTPUTS
from qe.inference.predictions import Prediction

_NAMES = (*OUTPUTS, "interval", "vector")


class GatheredPredictions(Metric):
    """Computes the predictions of all processes, by their rows' positions.

    The mean of each process's correlation would not be the correlation.
    """

    full_state_update = False
    keys: list[Tensor]  # (runs, 3) a row's position, an output's number, and how many values it has
    numbers: list[Tensor]  # (values,) those values, end to end

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        self.add_state("keys", [], dist_reduce_fx="cat")
        self.add_state("numbers", [], dist_reduce_fx="cat")

    def update(self, positions: Sequence[int], predictions: Sequence[Prediction]) -> None:
        keys, numbers = [], list[float]()
        for position, prediction in zip(positions, predictions, strict=True):
            for name, values in prediction.values.items():
                keys.append((position, _NAMES.index(name), len(values)))
                numbers += values
        self.keys.append(torch.tensor(keys, dtype=torch.long, device=self.device).view(-1, 3))
        self.numbers.append(torch.tensor(numbers, dtype=torch.float32, device=self.device))

    def compute(self) -> dict[int, Prediction]:
        numbers, start = dim_zero_cat(self.numbers).tolist(), 0
        rows: dict[int, dict[str, list[float]]] = defaultdict(dict)
        for position, output, count in dim_zero_cat(self.keys).tolist():
            rows[position][_NAMES[output]] = numbers[start : start + count]
            start += count
        return {position: Prediction(rows[position]) for position in sorted(rows)}
