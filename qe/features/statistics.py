"""The three statistics that most groups consist of (equations 2 to 4)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

STD_FLOOR = 1e-3


class Measured(NamedTuple):
    """One group's features for a block of rows."""

    values: Sequence[Sequence[float]]  # (rows, columns)
    seconds: float
    """What they would have taken alone: work that groups share counts for each of them."""


def summarise(samples: Sequence[float]) -> tuple[float, float, float]:
    """The mean, the population standard deviation and their ratio; zeros for no samples.

    The ratio divides by at least `STD_FLOOR`, so it stays finite when all samples agree.
    """
    if not samples:
        return 0.0, 0.0, 0.0
    mean = math.fsum(samples) / len(samples)
    std = math.sqrt(math.fsum((sample - mean) ** 2 for sample in samples) / len(samples))
    return mean, std, mean / max(std, STD_FLOOR)
