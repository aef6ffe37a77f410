"""Scoring with a model folder."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import torch
from torch import Tensor

from qe.data.estimates import Estimate
from qe.data.feature_tables import FeatureTables
from qe.data.segments import Segment
from qe.data.signature import sign
from qe.data.words import split_at_spaces
from qe.errors import InputError
from qe.features.supply import FeatureSupply
from qe.inference.calibration import Calibration
from qe.inference.folder import load_model
from qe.inference.journal import Journal
from qe.inference.locate import identify_model, locate_model
from qe.inference.predictions import Prediction, decode, to_estimate
from qe.networks.batching import batches_by_length
from qe.networks.hardware import PRECISIONS, autocast, choose_device, choose_precision
from qe.networks.lanes import side_by_side
from qe.networks.memory import in_parts
from qe.networks.network import Network, Outputs

T = TypeVar("T")

BLOCK_ROWS = 1024
"""How many rows are held, and sorted by length, at a time."""


class Scorer:
    """A trained model on a device, ready to score. `qe.load` makes one."""

    def __init__(
        self,
        network: Network,
        calibration: Calibration,
        device: torch.device,
        precision: str,
        name: str = "",
        trust_paths: bool = False,
    ) -> None:
        dtype = choose_precision(device, precision)
        self.outputs = calibration.outputs(network)
        if not self.outputs:
            raise InputError(
                "This model is a predictor, which gives no estimates itself. Train an estimator on "
                "it: qe fit --config estimator --model.predictor FOLDER --data.train DATA."
            )
        primary = "score" if calibration.primary == "score" else "hter"
        precision_name = next(name for name, each in PRECISIONS.items() if each == dtype)
        self.signature = sign(name, primary, precision_name)
        """The model, its primary output, the precision and the version, as in every estimate."""
        network.prepare_for_scoring(dtype)
        self.network = network.to(device).eval()
        self.calibration, self.device, self.dtype = calibration, device, dtype
        self._supply = FeatureSupply(
            list(calibration.features),
            calibration.provenance,
            device=device,
            precision=precision,
            trust_paths=trust_paths,
        )

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        device: str = "auto",
        precision: str = "auto",
        network_module: str | None = None,
        trust_paths: bool = False,
    ) -> Self:
        chosen = choose_device(device)
        folder = locate_model(model)
        network, calibration = load_model(folder, network_module)
        return cls(network, calibration, chosen, precision, identify_model(folder), trust_paths)

    def score(
        self,
        sources: Iterable[str],
        translations: Iterable[str],
        *,
        pretokenized: bool = False,
        log_probs: Iterable[Sequence[float]] | None = None,
        pieces: Iterable[Sequence[str]] | None = None,
        features: Sequence[str] = (),
    ) -> list[Estimate]:
        """One estimate for each source and its translation, in order.

        Args:
            sources: The source texts.
            translations: Their translations.
            pretokenized: Split words at spaces alone.
            log_probs: The translating model's, for a model that was trained with `p_step`.
            pieces: That model's tokens, for a model that reads `log_probs` token by token.
            features: Paths of feature tables, for a model that was trained with features.
        """
        sources, translations = _texts(sources, "sources"), _texts(translations, "translations")
        given = [None] * len(sources) if log_probs is None else [tuple(p) for p in log_probs]
        theirs = [None] * len(sources) if pieces is None else [" ".join(p) for p in pieces]
        if not len(sources) == len(translations) == len(given) == len(theirs):
            raise InputError(
                f"There are {len(sources)} sources and {len(translations)} translations. Give one "
                "translation, and if any, one list of log_probs and pieces, for each source."
            )
        rows = enumerate(zip(sources, translations, given, theirs, strict=True))
        segments = [
            Segment(
                source,
                translation,
                id=str(number),
                tokens=split_at_spaces(translation) if pretokenized else None,
                source_tokens=split_at_spaces(source) if pretokenized else None,
                log_probs=probabilities,
                pieces=own_pieces,
                origin=f"row {number}",
            )
            for number, (source, translation, probabilities, own_pieces) in rows
        ]
        paths = [features] if isinstance(features, str) else features
        return list(self.stream(segments, FeatureTables(paths) if paths else None))

    def stream(
        self,
        segments: Iterable[Segment],
        tables: FeatureTables | None = None,
        journal: Journal | None = None,
    ) -> Iterator[Estimate]:
        """Estimates for any number of segments, in order and in constant memory."""
        rows = iter(segments)
        while block := list(itertools.islice(rows, BLOCK_ROWS)):
            predict = partial(self.predict, block, tables)
            predictions = journal.recall_or(predict, block) if journal else predict()
            for segment, prediction in zip(block, predictions, strict=True):
                yield to_estimate(segment, prediction, self.calibration, self.signature)

    def predict(
        self, segments: Sequence[Segment], tables: FeatureTables | None = None
    ) -> list[Prediction]:
        return self._each(segments, tables, partial(decode, calibration=self.calibration))

    def vectors(self, segments: Sequence[Segment], tables: FeatureTables | None = None) -> Tensor:
        """The sentence vectors: (segments, size), on the CPU."""
        return torch.stack(self._each(segments, tables, lambda outputs, _: outputs.vector.cpu()))

    def _each(
        self,
        segments: Sequence[Segment],
        tables: FeatureTables | None,
        split: Callable[[Outputs, Sequence[Segment]], Iterable[T]],
    ) -> list[T]:
        """Run the network in batches by length, and `split` each batch's outputs by segment."""
        if self.calibration.features:
            segments = self._supply.attach(segments, tables)
        keys = [segment.inputs for segment in segments]
        distinct = dict(zip(keys, segments, strict=True))  # A repeated row is scored once.
        names, rows = list(distinct), list(distinct.values())

        @torch.inference_mode()
        def run(positions: Sequence[int]) -> dict[object, T]:
            batch = [rows[position] for position in positions]
            features = self.calibration.normalised_features(batch, self.device)
            with autocast(self.device, self.dtype):
                outputs = self.network(batch, features)
            return dict(zip([names[n] for n in positions], split(outputs, batch), strict=True))

        batches = list(batches_by_length(rows, self.device.type))
        found: dict[object, T] = {}
        for parts in side_by_side(partial(in_parts, run), batches, self.device):
            for part in parts:
                found.update(part)
        return [found[key] for key in keys]


def _texts(texts: Iterable[str], name: str) -> list[str]:
    if isinstance(texts, str):
        raise InputError(f"{name} must be a list of texts. For one text, write [text].")
    texts = list(texts)
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"{name}[{number}] is {text!r}. Give a text; an empty one will do.")
    return texts
