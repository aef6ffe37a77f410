"""An ensemble of any models, as one network (Cui et al., §3.4)."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from qe.data.estimates import Estimate
from qe.data.segments import SENTENCE_OUTPUTS, TAG_OUTPUTS, Segment
from qe.inference.calibration import Calibration
from qe.inference.predictions import decode, to_estimate
from qe.networks.network import Network, Outputs


class Member(NamedTuple):
    folder: Path
    network: Network
    calibration: Calibration

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.calibration.outputs(self.network)


def member_folder(folder: Path, number: int) -> Path:
    return folder / "members" / str(number)


def feature_columns(members: Sequence[Member]) -> list[str]:
    """An ensemble's features: all its members', once each."""
    return list(dict.fromkeys(name for member in members for name in member.calibration.features))


class Ensemble(Network):
    """Sentence outputs come from a linear model, and tags from a vote.

    The linear model reads the members' sentence vectors (`neural`), or their scores and HTER
    (`result`). In a `vote`, `p_bad` is the share of members whose tag is BAD.
    """

    weight: Tensor  # (inputs, sentence outputs)
    bias: Tensor

    def __init__(
        self, outputs: Sequence[str], members: Sequence[Member], method: str, inputs: int = 0
    ) -> None:
        super().__init__(outputs, 0)
        self.members, self.method = members, method
        self.networks = nn.ModuleList(member.network for member in members)
        self.sentence_outputs = [name for name in SENTENCE_OUTPUTS if name in outputs]
        self.register_buffer("weight", torch.zeros(inputs, len(self.sentence_outputs)))
        self.register_buffer("bias", torch.zeros(len(self.sentence_outputs)))

    def forward(self, segments: Sequence[Segment], features: Tensor) -> Outputs:
        opinions = [self._ask(member, segments, features.device) for member in self.members]
        found: dict[str, Any] = {}
        if self.method == "result":
            rows = zip(*(estimates for _, estimates in opinions), strict=True)
            values = [[v for e in row for v in (e.score, e.hter) if v is not None] for row in rows]
            vector = features.new_tensor(values)
        else:
            vector = torch.cat([vector.float() for vector, _ in opinions], dim=1)
        if self.sentence_outputs and len(self.weight):
            with torch.autocast(features.device.type, enabled=False):
                columns = (vector @ self.weight + self.bias).T
            for name, column in zip(self.sentence_outputs, columns, strict=True):
                found[name] = column.clamp(0, 1) if name == "hter" else column
        for name in (name for name in self.outputs if name in TAG_OUTPUTS):
            votes = [
                [part.tag == "BAD" for estimate in estimates for part in getattr(estimate, name)]
                for member, (_, estimates) in zip(self.members, opinions, strict=True)
                if name in member.outputs
            ]
            found[name] = features.new_tensor(votes).mean(0).logit()
        rows = zip(*(estimates for _, estimates in opinions), strict=True)
        return Outputs(vector, long=[any("long" in e.flags for e in row) for row in rows], **found)

    def _ask(
        self, member: Member, segments: Sequence[Segment], device: torch.device
    ) -> tuple[Tensor, list[Estimate]]:
        """A member's sentence vectors and estimates, from its own features."""
        places = [feature_columns(self.members).index(name) for name in member.calibration.features]
        if places:
            segments = [replace(s, features=tuple(s.features[n] for n in places)) for s in segments]
        outputs = member.network(segments, member.calibration.normalised_features(segments, device))
        predictions = zip(segments, decode(outputs, segments, member.calibration), strict=True)
        return outputs.vector, [to_estimate(s, p, member.calibration) for s, p in predictions]

    def prepare_for_scoring(self, dtype: torch.dtype) -> None:
        for member in self.members:
            member.network.prepare_for_scoring(dtype)

    def frozen_names(self) -> set[str]:
        return {f"networks.{name}" for name in self.networks.state_dict()}

    def export(self, folder: Path) -> dict[str, Any]:
        for number, member in enumerate(self.members):
            shutil.copytree(member.folder, member_folder(folder, number))
        sizes: Mapping[str, Any] = {"members": len(self.members), "inputs": len(self.weight)}
        return {"outputs": list(self.outputs), "method": self.method, **sizes}
