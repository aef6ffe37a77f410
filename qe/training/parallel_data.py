"""The DataModule for pre-training predictors."""

import itertools
from functools import cached_property
from typing import Any, Literal

from torch.utils.data import DataLoader

from qe.data.parallel import ParallelText
from qe.data.reader import ReadOptions
from qe.errors import InputError
from qe.inference.probe import Pair, encode_pair
from qe.networks.vocabulary import SIDES
from qe.training.corpus import Corpus, CorpusSettings, TokenSampler
from qe.training.named_data import NamedData, Names, run_seed

HELD_OUT_PAIRS = 2000


class ParallelData(NamedData):
    """Parallel text: a table with source and translation, or two text files, as in a.en,a.zh.

    Args:
        train: The corpus: one name, or a list.
        validation: Held-out pairs. By default, up to 2,000 from the corpus.
        test: Held-out pairs for `qe test`.
        reverse: Swap source and translation.
        share: The share of the corpus to train on.
        batch_tokens: Tokens of each side in a batch, with padding, over all devices together.
        steps_per_epoch: Batches between validations and checkpoints.
        max_tokens: Longer pairs are left out, and counted.
        vocabulary_size: The most tokens that each side's vocabulary may have.
        source_tokenizer: SentencePiece's bpe, or whole words. auto is words for Chinese.
        target_tokenizer: Likewise.
        validation_share: The share of sources held out if there is no validation data.
        columns: Columns that are called otherwise: source=English,translation=3.
        encoding: The encoding of text files.
        quoting: Whether quotes in a TSV file are text (none) or wrap cells (spreadsheet).
        pretokenized: Split words at spaces alone.
    """

    def __init__(
        self,
        train: Names = None,
        validation: Names = None,
        test: Names = None,
        reverse: bool = False,
        share: float = 1.0,
        batch_tokens: int = 8192,
        steps_per_epoch: int = 5000,
        max_tokens: int = 200,
        vocabulary_size: int = 30_000,
        source_tokenizer: Literal["auto", "bpe", "words"] = "auto",
        target_tokenizer: Literal["auto", "bpe", "words"] = "auto",
        validation_share: float = 0.02,
        columns: str | None = None,
        encoding: str = "utf-8",
        quoting: Literal["auto", "none", "spreadsheet"] = "auto",
        pretokenized: bool = False,
    ) -> None:
        options = ReadOptions(columns, encoding, quoting, pretokenized)
        super().__init__({"train": train, "validation": validation, "test": test}, options)
        if min(batch_tokens, steps_per_epoch, max_tokens) < 1 or not 0 < share <= 1:
            raise InputError("--data.share must be from 0 to 1, and each count 1 or more.")
        self.reverse, self.batch_tokens, self.steps = reverse, batch_tokens, steps_per_epoch
        self.settings = CorpusSettings(
            (source_tokenizer, target_tokenizer),
            vocabulary_size,
            max_tokens,
            share,
            held_out=0.0 if validation else validation_share,
        )
        self._held_out: dict[str, list[Pair]] = {}

    def prepare_data(self) -> None:
        """Encodes the corpus on one process of each node, while the others wait."""
        self.held_out("validation")

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(ParallelText(self.data("train"), self.reverse), self.settings)

    def held_out(self, split: str) -> list[Pair]:
        if split not in self._held_out:
            from_corpus = split == "validation" and not self.names[split]
            segments = iter(
                ParallelText(self.data("train" if from_corpus else split), self.reverse)
            )
            if from_corpus:
                segments = itertools.islice(
                    filter(self.settings.is_held_out, segments), HELD_OUT_PAIRS
                )
            vocabularies = dict(zip(SIDES, self.corpus.vocabularies, strict=True))
            pairs = (encode_pair(segment, vocabularies) for segment in segments)
            self._held_out[split] = [
                p for p in pairs if max(map(len, p)) <= self.settings.max_tokens
            ]
            if len(self._held_out[split]) < 2:
                raise InputError(f"There are too few {split} pairs. Give more with --data.{split}.")
        return self._held_out[split]

    def train_dataloader(self) -> DataLoader[Any]:
        sampler = TokenSampler(self.corpus, self.batch_tokens, self.steps, run_seed(), *self.place)
        return self.loader(self.corpus, sampler)

    def val_dataloader(self) -> DataLoader[Any]:
        """One batch with all the pairs, since their sources are shuffled among them."""
        return self.loader([self.held_out("validation")], None)

    def test_dataloader(self) -> DataLoader[Any]:
        return self.loader([self.held_out("test")], None)
