"""A masked language model that predicts at masked positions alone."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from qe.errors import InputError
from qe.features.batches import batch_scale, frozen_linear, top_tokens
from qe.networks.batching import by_length
from qe.networks.encoder import Encoder
from qe.networks.hardware import autocast
from qe.networks.pretrained import Pretrained
from qe.networks.subwords import plain_text_tokenizer
from qe.networks.transformer import Packing

BATCH_TOKENS = 2048
OUTPUT_TILE = (512, 2048)  # Positions and vocabulary entries whose logits are held at once.

_HEADS = (  # The transform, its norm and the output bias: in RoBERTa, and in BERT.
    ("lm_head.dense", "lm_head.layer_norm", "lm_head"),
    ("cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions"),
)


class Cloze(NamedTuple):
    """A source's tokens, some of them masked."""

    source: Sequence[int]
    translation: Sequence[int] | None = None
    hidden_token: int = 0
    """The token whose probability is wanted at the masks, besides the top one's."""


class Guess(NamedTuple):
    """The model's prediction at one mask."""

    token: int
    log_prob: float
    hidden_log_prob: float


class MaskFiller:
    def __init__(self, pretrained: Pretrained, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.tokenizer = plain_text_tokenizer(pretrained)
        specials = self.tokenizer.get_added_tokens_decoder().items()
        masks = [id_ for id_, token in specials if token.content in ("<mask>", "[MASK]")]
        weights = pretrained.weights()
        heads = [names for names in _HEADS if f"{names[0]}.weight" in weights]
        if not masks or not heads:
            raise InputError(
                f"--mlm: {pretrained.name} can't predict masked tokens: it lacks the mask token or "
                "the output layer. Name a pre-trained masked language model."
            )
        self.mask = masks[0]
        self.encoder = Encoder(pretrained).eval().requires_grad_(False).to(device)
        self.encoder.cast_frozen_weights(dtype)
        self.head = _Head(weights, heads[0], self.encoder.embeddings.norm.eps, dtype).to(device)
        # The control tokens before, between and after the two sides, as this model has them.
        pair = self.tokenizer.encode("a", "a")
        runs = itertools.groupby(zip(pair.ids, pair.sequence_ids, strict=True), lambda t: t[1])
        self._start, self._middle, self._end = (
            [id_ for id_, _ in run] for side, run in runs if side is None
        )
        self.window = (self.encoder.max_tokens - len(self._start + self._middle + self._end)) // 2
        """The most tokens that it sees of each side."""

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def text(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def is_overlong(self, source: str, translation: str) -> bool:
        return max(len(self.tokens(source)), len(self.tokens(translation))) > self.window

    @torch.inference_mode()
    def fill(self, clozes: Sequence[Cloze]) -> list[list[Guess]]:
        """For each cloze, a guess at each of its masks, all from one pass."""
        counts = [cloze.source.count(self.mask) for cloze in clozes]
        masked = [index for index, count in enumerate(counts) if count]
        sequences = [self._frame(clozes[index]) for index in masked]
        guesses: list[list[Guess]] = [[] for _ in clozes]
        owners, states = [], []
        with autocast(self.device, self.dtype):
            tokens = BATCH_TOKENS * batch_scale(self.device)
            for batch in by_length([len(ids) for ids, _ in sequences], tokens):
                states.append(self._states_at_masks([sequences[at] for at in batch]))
                owners += [masked[at] for at in batch for _ in range(counts[masked[at]])]
            if not owners:
                return guesses
            hidden = torch.tensor([clozes[at].hidden_token for at in owners], device=self.device)
            rows = OUTPUT_TILE[0] * batch_scale(self.device)
            tiles = zip(torch.cat(states).split(rows), hidden.split(rows), strict=True)
            found = [guess for tile in tiles for guess in self.head(*tile)]
        for owner, guess in zip(owners, found, strict=True):
            guesses[owner].append(guess)
        return guesses

    def _frame(self, cloze: Cloze) -> tuple[list[int], int]:
        """The ids with their control tokens, and how many belong to the first side."""
        if cloze.translation is None:
            ids = [*self._start, *cloze.source, *self._end]
            return ids, len(ids)
        first = [*self._start, *cloze.source, *self._middle]
        return [*first, *cloze.translation, *self._end], len(first)

    def _states_at_masks(self, sequences: Sequence[tuple[list[int], int]]) -> Tensor:
        """(masks, hidden)"""
        ids = torch.tensor([id_ for ids, _ in sequences for id_ in ids], device=self.device)
        packing = Packing.of([len(ids) for ids, _ in sequences], self.device)
        firsts = torch.tensor([first for _, first in sequences], device=self.device)
        sides = packing.positions >= firsts.repeat_interleave(packing.mask.sum(1))
        return self.encoder(
            ids, sides.long(), packing, only=(ids == self.mask).nonzero().squeeze(1)
        )


class _Head(nn.Module):
    """The output layer, in slices of the vocabulary that fit a processor's cache."""

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        names: Sequence[str],
        epsilon: float,
        dtype: torch.dtype,
    ) -> None:
        super().__init__()
        dense, norm, output = names
        table = weights.get(
            f"{output}.decoder.weight", weights["embeddings.word_embeddings.weight"]
        )
        table, bias = table.float(), weights[f"{output}.bias"].float()
        self.dense = frozen_linear(weights[f"{dense}.weight"], weights[f"{dense}.bias"], dtype)
        self.norm = nn.LayerNorm(table.shape[1], epsilon)
        self.norm.load_state_dict({kind: weights[f"{norm}.{kind}"] for kind in ("weight", "bias")})
        # Softmax ignores what all logits share. Without it they are smaller, and lose less in bf16.
        centre = table.mean(0)
        slices = zip(table.split(OUTPUT_TILE[1]), bias.split(OUTPUT_TILE[1]), strict=True)
        self.slices = nn.ModuleList(
            frozen_linear(rows - centre, biases, dtype) for rows, biases in slices
        )

    def forward(self, states: Tensor, hidden: Tensor) -> list[Guess]:  # (masks, size), (masks,)
        states = self.norm(nn.functional.gelu(self.dense(states)).float()).to(
            self.dense.weight.dtype
        )
        width, place = OUTPUT_TILE[1], hidden[:, None] % OUTPUT_TILE[1]
        columns = []
        for layer in self.slices:
            logits = layer(states).float()  # (masks, width)
            token = top_tokens(logits)[:, None]
            top = logits.gather(1, token)
            at_place = logits.gather(1, place.clamp(max=logits.shape[1] - 1))
            total = top + logits.sub_(top).exp_().sum(1, keepdim=True).log()
            columns.append((token, top, at_place, total))
        tokens, tops, at_places, totals = (
            torch.cat(part, 1) for part in zip(*columns, strict=True)
        )
        best, normaliser = tops.argmax(1, keepdim=True), totals.logsumexp(1, keepdim=True)
        parts = (
            best * width + tokens.gather(1, best),
            tops.gather(1, best) - normaliser,
            at_places.gather(1, hidden[:, None] // width) - normaliser,
        )
        return list(map(Guess, *(part.squeeze(1).tolist() for part in parts)))
