"""What a model knows besides its weights: its scales, thresholds and intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from qe.data.segments import Segment
from qe.inference.intervals import Intervals
from qe.networks.network import Network

FEATURE_TRIM = 0.01
"""The share of a feature's training values that is clipped at each end."""


@dataclass(frozen=True)
class Scale:
    """Where a column's values lay in the training rows."""

    mean: float = 0.0
    deviation: float = 1.0
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def of(cls, values: Sequence[float], trim: float = 0.0) -> Self:
        """The scale of the values, once the outer `trim` on each side is clipped."""
        low, high = np.quantile(values, [trim, 1 - trim])
        if low == high:  # All that varies is in the tails, as in a rare flag.
            low, high = min(values), max(values)
        clipped = np.clip(values, low, high)
        deviation = float(clipped.std()) if low < high else 1.0
        return cls(float(clipped.mean()), deviation, float(low), float(high))

    def onto(self, other: "Scale") -> "Scale":
        """This scale stretched over the other's range, which keeps every correlation as it was."""
        slope = (other.high - other.low) / (self.high - self.low)
        mean = other.low + slope * (self.mean - self.low)
        return Scale(mean, slope * self.deviation, other.low, other.high)


@dataclass(frozen=True)
class Calibration:
    primary: str
    """The output that the model was last trained on, and chosen by."""
    score: Scale = Scale()
    features: Mapping[str, Scale] = field(default_factory=dict)
    """The feature columns that the network reads, in order."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """How those columns were computed."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """For each kind of tag, the `p_bad` from which it is BAD."""
    hter_from_tags: bool = False
    """Whether HTER is the share of BAD words, for a network that only tags."""
    odds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For each kind of tag, the slope and bias that calibrate its log-odds (Platt scaling)."""
    intervals: Intervals | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            primary=stored["primary"],
            score=Scale(**stored["score"]),
            features={name: Scale(**scale) for name, scale in stored["features"].items()},
            provenance=stored["provenance"],
            thresholds={name: float(value) for name, value in stored["thresholds"].items()},
            hter_from_tags=stored["hter_from_tags"],
            odds={name: (slope, bias) for name, (slope, bias) in stored["odds"].items()},
            intervals=stored["intervals"] and Intervals(**stored["intervals"]),
        )

    def p_bad(self, output: str, raw: Sequence[float]) -> list[float]:
        """The network's probabilities, calibrated."""
        slope, bias = self.odds.get(output, (1.0, 0.0))
        factor = math.exp(-bias)
        return [round(p**slope / (p**slope + factor * (1 - p) ** slope), 4) for p in raw]

    def outputs(self, network: Network) -> tuple[str, ...]:
        """All that a model with this calibration and network predicts."""
        return (*["hter"] * self.hter_from_tags, *network.outputs)

    def normalised_features(self, segments: Sequence[Segment], device: torch.device) -> Tensor:
        """(segments, columns), clipped to the training range so that no outlier dominates."""
        scales = [(s.mean, s.deviation, s.low, s.high) for s in self.features.values()]
        mean, deviation, low, high = np.reshape(scales, (-1, 4)).T
        values = np.reshape(
            [s.features[: len(scales)] for s in segments], (len(segments), len(scales))
        )
        normalised = (values.clip(low, high) - mean) / deviation
        return torch.tensor(normalised, dtype=torch.float32, device=device)
