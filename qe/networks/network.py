"""What scoring and training ask of any network that estimates quality."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from qe.data.segments import Segment


class Outputs(NamedTuple):
    """A batch's raw predictions. What the network doesn't predict is None."""

    vector: Tensor  # (segments, any size) the sentence vector
    score: Tensor | None = None  # (segments,) in standard deviations from the labels' mean
    hter: Tensor | None = None  # (segments,) from 0 to 1
    words: Tensor | None = None  # logits of BAD: all the segments' words, end to end
    gaps: Tensor | None = None  # likewise, with one more than its words for each segment
    source_words: Tensor | None = None
    long: Sequence[bool] = ()  # which segments had to be read in parts


class Network(nn.Module):
    """Maps segments to outputs. A subclass defines `forward`; the other methods have defaults.

    Args:
        outputs: Which of `qe.data.segments.OUTPUTS` it predicts.
        features: The number of feature columns that it reads.
        settings: The subclass's other arguments, as JSON values, from which it is built again.
    """

    def __init__(self, outputs: Sequence[str], features: int, **settings: Any) -> None:
        super().__init__()
        self.outputs = tuple(outputs)
        self.settings = {"outputs": list(outputs), "features": features, **settings}

    def forward(self, segments: Sequence[Segment], features: Tensor) -> Outputs:
        """`features` is (segments, columns), normalised and on the network's device."""
        raise NotImplementedError

    def observe(self, segments: Sequence[Segment]) -> None:
        """Take statistics from a sample of the training rows, once, before training."""

    def prepare_for_scoring(self, dtype: torch.dtype) -> None:
        """Make any change that speeds up scoring in this precision. No training follows."""

    def export(self, folder: Path) -> dict[str, Any]:
        """Write any files that it needs besides its weights; return the settings for `restore`."""
        return self.settings

    @classmethod
    def restore(cls, settings: Mapping[str, Any], folder: Path) -> Self:
        """Build the network that `export` described, without its trained weights."""
        return cls(**settings)

    def frozen_names(self) -> set[str]:
        """The weights that building the network gives back, and which are therefore not stored."""
        return set()

    def trained_state(self) -> dict[str, Tensor]:
        frozen = self.frozen_names()
        return {name: tensor for name, tensor in self.state_dict().items() if name not in frozen}

    def frozen_state(self) -> dict[str, Tensor]:
        state = self.state_dict()
        return {name: state[name] for name in self.frozen_names()}

    def load_trained_state(self, state: Mapping[str, Tensor]) -> None:
        self.load_state_dict({**self.frozen_state(), **state}, assign=True)
