"""Any Hugging Face translating model: forcing a translation through it, and decoding anew."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.batches import (
    batch_scale,
    frozen_linear,
    log_probs_of,
    seed_from,
    top_tokens,
)
from qe.features.dropout_masks import seeded_dropout
from qe.features.nmt_tokenizer import NmtTokenizer
from qe.features.settings import Settings
from qe.networks.batching import by_length
from qe.networks.hardware import autocast

DECODING_TOKENS = 14_336  # Source tokens in a batch. Each step multiplies only one row for each.
PASS_TOKENS = 480


@dataclass
class Probe:
    """A source to translate, or to force a translation on, or both; and then the results."""

    source: str
    translation: str
    force: bool = False
    decode: bool = False
    log_probs: list[float] = field(default_factory=list)
    """Of each token of `translation`, and of the end of the sentence (equation 1)."""
    output: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    """Its share of the time of each step: `encode`, `force` and `decode`."""


class _Encoded(NamedTuple):
    ids: Tensor  # (batch, source)
    mask: Tensor  # (batch, source)
    states: Tensor  # (batch, source, hidden)

    def select(self, rows: Sequence[int] | Tensor) -> "_Encoded":
        return _Encoded(*(part[rows] for part in self))

    def trimmed(self) -> "_Encoded":
        longest = int(self.mask.sum(1).max())
        return _Encoded(*(part[:, :longest] for part in self))


class Translator:
    def __init__(
        self, folder: Path, settings: Settings, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.device, self.dtype = device, dtype
        self.model, tokenizer = _load(folder, settings.dropout)
        self.tokenizer = NmtTokenizer(
            tokenizer, self.model.config, settings.nmt_prefix, settings.nmt_languages
        )
        for name, layer in list(self.model.named_modules()):
            if type(layer) is torch.nn.Linear:
                self.model.set_submodule(name, frozen_linear(layer.weight.data, layer.bias, dtype))
        self.model.to(device)

    def has_dropout(self) -> bool:
        """Whether two passes differ. Architectures name their rates in too many ways to look."""
        probes = [Probe("One, two.", "Three, four.", force=True) for _ in range(2)]
        for seed, probe in enumerate(probes):
            self.run([probe], seed)
        return probes[0].log_probs != probes[1].log_probs

    def is_overlong(self, source: str, translation: str) -> bool:
        sides = self.tokenizer.sources([source]) + self.tokenizer.translations([translation])
        return max(map(len, sides)) >= self.tokenizer.window - len(self.tokenizer.prompt)

    def force(self, rows: Sequence[Segment]) -> list[tuple[float, ...]]:
        """The log-probabilities of each row's translation."""
        probes = [Probe(row.source, row.translation, force=True) for row in rows]
        self.run(probes)
        return [tuple(probe.log_probs) for probe in probes]

    @torch.inference_mode()
    def run(self, probes: Sequence[Probe], dropout_seed: int | None = None) -> None:
        """Fill in the probes' results. With a seed, each probe gets dropout masks of its own."""
        if not probes:
            return
        self.model.train(dropout_seed is not None)  # All of it: Marian's dropout is functional.
        sources = self.tokenizer.sources([probe.source for probe in probes])
        tokens = DECODING_TOKENS * batch_scale(self.device)
        for number, batch in enumerate(by_length([len(ids) for ids in sources], tokens)):
            chosen, seed = [probes[index] for index in batch], (dropout_seed, number)
            with self._step("encode", chosen, seed):
                encoded = self._encode([sources[index] for index in batch])
            for name, step in (("force", self._force), ("decode", self._decode)):
                if rows := [row for row, probe in enumerate(chosen) if getattr(probe, name)]:
                    wanting = [chosen[row] for row in rows]
                    with self._step(name, wanting, seed):
                        step(encoded.select(rows), wanting)

    @contextmanager
    def _step(self, name: str, probes: Sequence[Probe], seed: Any) -> Iterator[None]:
        """Each step is seeded apart, so that its masks don't depend on which others are run."""
        start = time.perf_counter()
        masks = seeded_dropout(seed_from(seed, name), self.device)
        with masks if self.model.training else nullcontext(), autocast(self.device, self.dtype):
            yield
        for probe in probes:
            probe.seconds[name] = (time.perf_counter() - start) / len(probes)

    def _encode(self, sources: Sequence[list[int]]) -> _Encoded:
        ids, mask = self._padded(sources)
        states: list[Tensor] = []
        for rows in by_length([len(row) for row in sources], self._pass_tokens):
            longest = len(sources[rows[-1]])  # The sources are sorted already.
            states += self.model.get_encoder()(
                input_ids=ids[rows, :longest], attention_mask=mask[rows, :longest]
            )[0].to(self.dtype)
        return _Encoded(ids, mask, pad_sequence(states, batch_first=True))

    def _force(self, encoded: _Encoded, probes: Sequence[Probe]) -> None:
        prompt = self.tokenizer.prompt
        targets = self.tokenizer.translations([probe.translation for probe in probes])
        for rows in by_length([len(target) for target in targets], self._pass_tokens):
            ids, _ = self._padded([prompt + targets[row] for row in rows])
            logits = self._decoder(encoded.select(rows).trimmed(), ids[:, :-1], use_cache=False)[0]
            log_probs = log_probs_of(logits.flatten(0, 1), ids[:, 1:].flatten()).view(len(rows), -1)
            for row, values in zip(rows, log_probs[:, len(prompt) - 1 :].tolist(), strict=True):
                probes[row].log_probs = values[: len(targets[row])]

    def _decode(self, encoded: _Encoded, probes: Sequence[Probe]) -> None:
        """Greedy search, for at most twice the source's tokens and ten more."""
        tokenizer = self.tokenizer
        limits = (2 * encoded.mask.sum(1) + 10).clamp(max=tokenizer.window - len(tokenizer.prompt))
        outputs = torch.full((len(probes), int(limits.max())), tokenizer.end, device=self.device)
        rows = torch.arange(len(probes), device=self.device)  # Those still in the batch.
        open_ = torch.ones_like(rows, dtype=torch.bool)
        ids = torch.tensor([tokenizer.prompt] * len(probes), device=self.device)
        cache = None
        for step in range(outputs.shape[1]):
            result = self._decoder(encoded, ids, use_cache=True, cache=cache)
            cache, logits = result.cache, result.logits[:, -1]
            logits[:, tokenizer.pad] = -torch.inf
            best = top_tokens(logits)
            outputs[rows[open_], step] = best[open_]
            open_ &= (best != tokenizer.end) & (limits[rows] > step + 1)
            if not open_.any():
                break
            if open_.float().mean() < 0.9:  # Dropping rows copies the cache, so wait for several.
                kept = open_.nonzero().squeeze(1)
                cache.reorder_cache(kept)
                encoded, rows, best, open_ = (
                    encoded.select(kept),
                    rows[kept],
                    best[kept],
                    open_[kept],
                )
            ids = best[:, None]
        ended = ([*row, tokenizer.end] for row in outputs.tolist())
        texts = tokenizer.texts([row[: row.index(tokenizer.end)] for row in ended])
        for probe, text in zip(probes, texts, strict=True):
            probe.output = text

    def _decoder(self, encoded: _Encoded, ids: Tensor, **options: Any) -> Any:
        return self.model(
            input_ids=encoded.ids,  # Without them, FSMT lets a position see the later ones.
            attention_mask=encoded.mask,
            encoder_outputs=BaseModelOutput(encoded.states),
            decoder_input_ids=ids,
            **options,
        )

    def _padded(self, rows: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Ids and their mask, each (batch, longest)."""
        longest = max(map(len, rows))
        ids = [row + [self.tokenizer.pad] * (longest - len(row)) for row in rows]
        mask = [[1] * len(row) + [0] * (longest - len(row)) for row in rows]
        return torch.tensor(ids, device=self.device), torch.tensor(mask, device=self.device)

    @property
    def _pass_tokens(self) -> int:
        return PASS_TOKENS * batch_scale(self.device)


def _load(folder: Path, dropout: float) -> tuple[Any, Any]:
    """The model with LayerDrop off, and its tokenizer. No code from the folder is ever run."""
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        config = transformers.AutoConfig.from_pretrained(folder, **safely)
        config.update({name: 0.0 for name in config.to_dict() if name.endswith("layerdrop")})
        if dropout:
            config.update(
                {"dropout_rate" if hasattr(config, "dropout_rate") else "dropout": dropout}
            )
        model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            attn_implementation="eager",  # Twice as fast as the fused kernel on short sequences.
            weights_only=True,
            output_loading_info=True,
            **safely,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        if missing := report["missing_keys"]:
            raise ValueError(f"its weights lack {min(missing)}")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"--nmt: {folder} is not a whole sequence-to-sequence model that transformers knows: "
            f"{str(error).splitlines()[0]}"
        ) from None
    return model, tokenizer
