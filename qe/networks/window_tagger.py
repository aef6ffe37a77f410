"""QUETCH (Kreutzer et al.) and NuQE (Martins et al.): taggers that learn from QE labels alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from qe.data.segments import Segment
from qe.networks.aligner import UNALIGNED, Aligner
from qe.networks.heads import group_means
from qe.networks.network import Network, Outputs
from qe.networks.pretrained import Pretrained
from qe.networks.sequences import Bidirectional
from qe.networks.vocabulary import (
    END,
    PAD,
    SIDES,
    START,
    Vocabulary,
    flatten,
    load_vocabulary,
    words_of,
)

EMBEDDING = 50
WINDOW = 3


class Quetch(nn.Module):
    """One tanh layer of 50."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layer = nn.Linear(inputs, 50)

    def forward(self, windows: Tensor, lengths: Tensor) -> Tensor:
        return self.layer(windows).tanh()


class NuQE(nn.Module):
    """Layers of 400 and 400, a BiGRU of 200, layers of 200 and 200, another, then 100 and 50."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.5)
        self.first = _two_layers(inputs, 400, 400)
        self.first_gru = Bidirectional(nn.GRU, 400, 200)
        self.second = _two_layers(400, 200, 200)
        self.second_gru = Bidirectional(nn.GRU, 200, 200)
        self.last = _two_layers(400, 100, 50)

    def forward(self, windows: Tensor, lengths: Tensor) -> Tensor:
        states = self.first_gru(self.first(self.dropout(windows)), lengths)
        return self.last(self.second_gru(self.second(states), lengths))


def _two_layers(inputs: int, first: int, second: int) -> nn.Module:
    layers = nn.Linear(inputs, first), nn.Linear(first, second)
    for layer in layers:  # torch's default shrinks the signal too much for this many ReLUs.
        nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU())


class WindowTagger(Network):
    """Tags each word from three words around it, and three around its aligned source word."""

    def __init__(self, body: str, vocabularies: Sequence[Vocabulary], aligner: Aligner) -> None:
        super().__init__(["words"], 0)
        self.settings = {"body": body, "aligner_layer": len(aligner.encoder.layers)}
        self.vocabularies = dict(zip(SIDES, vocabularies, strict=True))
        self.aligner = aligner
        self.embeddings = nn.ModuleList(nn.Embedding(len(v), EMBEDDING) for v in vocabularies)
        for weight in self.embeddings.parameters():
            nn.init.uniform_(weight, -0.1, 0.1)
        self.body = {"quetch": Quetch, "nuqe": NuQE}[body](2 * WINDOW * EMBEDDING)
        self.output = nn.Linear(50, 1)  # A softmax over OK and BAD has one free logit.
        self._remembered: dict[Segment, Tensor] | None = {}

    def prepare_for_scoring(self, dtype: torch.dtype) -> None:
        self.aligner.encoder.cast_frozen_weights(dtype)
        self._remembered = None

    def _windows(self, segments: Sequence[Segment], device: torch.device) -> list[Tensor]:
        """For each segment, (words, 2, WINDOW) ids. Aligning is slow, so training keeps them."""
        known = {} if self._remembered is None else self._remembered
        missing = [segment for segment in segments if segment not in known]
        alignments = self.aligner(missing, device) if missing else []
        for segment, aligned in zip(missing, alignments, strict=True):
            source, target = (
                [START, *flatten(vocabulary.encode(words_of(segment, side))), END]
                for side, vocabulary in self.vocabularies.items()
            )
            rows = [
                (
                    [PAD] * WINDOW if j == UNALIGNED else source[j : j + WINDOW],
                    target[i : i + WINDOW],
                )
                for i, j in enumerate(aligned)
            ]
            known[segment] = torch.tensor(rows, dtype=torch.long).view(-1, 2, WINDOW)
        return [known[segment] for segment in segments]

    def forward(self, segments: Sequence[Segment], features: Tensor) -> Outputs:
        device = features.device
        windows = self._windows(segments, device)
        lengths = torch.tensor([len(rows) for rows in windows], device=device)
        blank = torch.full((1, 2, WINDOW), PAD)  # A GRU needs a step, even if no row has a word.
        ids = pad_sequence([*windows, blank], batch_first=True)[:-1].to(device)
        embedded = [table(ids[:, :, side]).flatten(2) for side, table in enumerate(self.embeddings)]
        present = torch.arange(ids.shape[1], device=device) < lengths[:, None]
        with torch.autocast(device.type, enabled=False):
            states = self.body(torch.cat(embedded, dim=2), lengths)[present]  # (words, 50)
            vector = group_means(states, torch.repeat_interleave(lengths), len(segments))
            return Outputs(vector, words=self.output(states)[:, 0])

    def frozen_names(self) -> set[str]:
        return {f"aligner.{name}" for name in self.aligner.state_dict()}

    def export(self, folder: Path) -> dict[str, Any]:
        for side, vocabulary in self.vocabularies.items():
            vocabulary.save(folder / f"{side}_vocabulary")
        encoder = self.aligner.pretrained.export(folder, len(self.aligner.encoder.layers))
        return {**self.settings, "encoder": encoder}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], folder: Path) -> Self:
        vocabularies = [load_vocabulary(folder / f"{side}_vocabulary") for side in SIDES]
        aligner = Aligner(
            Pretrained.restore(settings["encoder"], folder), settings["aligner_layer"]
        )
        return cls(settings["body"], vocabularies, aligner)
