"""Vocabularies learned from a corpus: SentencePiece BPE, or whole words as jieba gives Chinese."""

import io
import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal
from unicodedata import normalize

import regex
import sentencepiece

from qe.data.segments import Segment
from qe.data.words import word_texts

PAD, UNKNOWN, START, END, MASK = range(5)
CONTROLS = 5
SIDES = ("source", "target")
_SAMPLE_SENTENCES = 200_000

Kind = Literal["auto", "bpe", "words"]


def words_of(segment: Segment, side: str) -> list[str]:
    """A side's words as the segment has them, so that tagged words are never split again."""
    if side == "source":
        words = word_texts(segment.source, segment.source_words)
    else:
        words = word_texts(segment.translation, segment.words)
    return [normalize("NFC", word) for word in words]


class WordVocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.ids = {word: number for number, word in enumerate(words, CONTROLS)}

    def __len__(self) -> int:
        return CONTROLS + len(self.ids)

    def encode(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, of which there is always at least one."""
        return [[self.ids.get(word, UNKNOWN)] for word in words]

    def save(self, stem: Path) -> None:
        text = json.dumps(list(self.ids), ensure_ascii=False)
        stem.with_suffix(".json").write_text(text, encoding="utf-8")


class SubwordVocabulary:
    def __init__(self, model: bytes) -> None:
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model, num_threads=1)

    def __len__(self) -> int:
        return len(self.processor)

    def encode(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's tokens, of which there is always at least one."""
        return [self.processor.encode(word) or [UNKNOWN] for word in words]

    def save(self, stem: Path) -> None:
        stem.with_suffix(".model").write_bytes(self.processor.serialized_model_proto())


Vocabulary = WordVocabulary | SubwordVocabulary


def load_vocabulary(stem: Path) -> Vocabulary:
    if stem.with_suffix(".model").exists():
        return SubwordVocabulary(stem.with_suffix(".model").read_bytes())
    return WordVocabulary(json.loads(stem.with_suffix(".json").read_text(encoding="utf-8")))


class VocabularyLearner:
    """Takes one side's sentences, one at a time, in memory that grows only with distinct words."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.sample: list[str] = []
        self._seen, self._rng = 0, random.Random(0)

    def add(self, words: Sequence[str]) -> None:
        self.counts.update(words)
        self._seen += 1
        if len(self.sample) < _SAMPLE_SENTENCES:
            self.sample.append(" ".join(words))
        elif (place := self._rng.randrange(self._seen)) < _SAMPLE_SENTENCES:
            self.sample[place] = " ".join(words)

    def learn(self, kind: Kind, size: int, min_count: int = 1) -> Vocabulary:
        """At most `size` entries. `auto` is whole words for Chinese, and otherwise BPE."""
        if kind == "words" or (kind == "auto" and _is_chinese(self.sample[:1000])):
            frequent = self.counts.most_common(size)
            return WordVocabulary([word for word, count in frequent if count >= min_count])
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(self.sample),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,  # A small corpus can't fill it.
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            control_symbols=["<mask>"],
            minloglevel=2,
        )
        return SubwordVocabulary(model.getvalue())


def flatten(words: Iterable[Sequence[int]]) -> list[int]:
    return [token for word in words for token in word]


def _is_chinese(sentences: Sequence[str]) -> bool:
    text = "".join(sentences)
    return len(regex.findall(r"\p{Han}", text)) > len(regex.findall(r"\p{L}", text)) / 2
