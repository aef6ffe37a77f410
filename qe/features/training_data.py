"""Family III: how near a row is to the translating model's training data (section 3.3)."""

import hashlib
import itertools
import logging
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from tqdm import tqdm

from qe.data.parallel import ParallelText
from qe.data.reader import Data
from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.groups import GRAM_SIZES, NEIGHBOR_COUNTS, Group
from qe.features.meteor import meteor, terms
from qe.features.statistics import Measured

CORPUS_CHUNK = 2**18  # Sentences whose distances to a block's rows are held at once.
_FAR = np.iinfo(np.uint16).max  # Above any distance, as a text has at most 20,000 characters.
_MIX = np.uint64(0x9E3779B97F4A7C15)

log = logging.getLogger(__name__)


class Corpus:
    """Parallel text, as numbered words. `revision` is a checksum of those words alone."""

    def __init__(self, data: Data) -> None:
        self.sources, self.targets = _Side(), _Side()
        checksum, text = hashlib.sha256(), ParallelText(data)
        for row in tqdm(text, "corpus", unit=" pairs", leave=False, disable=None, delay=2):
            source, target = terms(row.source), terms(row.translation)
            self.sources.add(source)
            self.targets.add(target)
            checksum.update(f"{' '.join(source)}\t{' '.join(target)}\n".encode())
        if text.left_out:
            log.info(f"--corpus: {text.left_out:,} empty or overlong pairs are left out.")
        if not self.sources.sentences:
            raise InputError("--corpus holds no sentence pairs. Give the model's training data.")
        self.revision = f"sha256:{checksum.hexdigest()}"

    def measure(self, group: Group, rows: Sequence[Segment], count_copies: bool) -> Measured:
        """Unless `count_copies`, a row sees no pair with its source, nor its own translation.

        Otherwise rows would find themselves where the QE training set stands in for the corpus.
        """
        start = time.perf_counter()
        sources = [self.sources.numbered(row.source) for row in rows]
        copies = [[] if count_copies else self.sources.copies(source) for source in sources]
        if group.measure == "gram":
            values = list(map(self.sources.coverage, sources, map(len, copies)))
        else:
            targets = [self.targets.numbered(row.translation) for row in rows]
            hidden = [
                [] if count_copies else own + self.targets.copies(target)
                for own, target in zip(copies, targets, strict=True)
            ]
            sides = self.sources.nearness(sources, copies), self.targets.nearness(targets, hidden)
            values = [x + y for x, y in zip(*sides, strict=True)]
        return Measured(values, time.perf_counter() - start)


class _Side:
    """One language's sentences, as arrays of word numbers. 0 is any word that they lack."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
        self.sentences: list[array[int]] = []

    def add(self, words: Sequence[str]) -> None:
        self.sentences.append(array("I", [self.numbers[word] for word in words]))

    def numbered(self, text: str) -> "array[int]":
        return array("I", [self.numbers.get(word, 0) for word in terms(text)])

    def copies(self, sentence: "array[int]") -> list[int]:
        """Where the corpus has exactly this sentence."""
        candidates = np.flatnonzero(self._hashes == hash(sentence.tobytes()))
        return [index for index in candidates.tolist() if self.sentences[index] == sentence]

    def coverage(self, sentence: "array[int]", copies: int) -> list[float]:
        """Equation 8 for each N, as if the corpus lacked `copies` copies of the sentence."""
        shares = []
        for known, grams in zip(self._grams, _gram_hashes([sentence]), strict=True):
            counts = known.searchsorted(grams, "right") - known.searchsorted(grams, "left")
            own = Counter(grams.tolist())
            elsewhere = counts > [copies * own[gram] for gram in grams.tolist()]
            shares.append(float(elsewhere.mean()) if len(grams) else 0.0)
        return shares

    def nearness(
        self, sentences: Sequence["array[int]"], hidden: Sequence[list[int]]
    ) -> list[list[float]]:
        """Equation 9 for each K, by an exact search. Of equally near sentences, the first wins."""
        most = max(NEIGHBOR_COUNTS)
        nearest: list[list[tuple[int, int]]] = [[] for _ in sentences]
        for start in range(0, len(self.sentences), CORPUS_CHUNK):
            chunk = self.sentences[start : start + CORPUS_CHUNK]
            table = cdist(
                sentences, chunk, scorer=Levenshtein.distance, dtype=np.uint16, workers=-1
            )
            for best, distances, skipped in zip(nearest, table, hidden, strict=True):
                distances[[at - start for at in skipped if 0 <= at - start < len(chunk)]] = _FAR
                first = distances.argsort(kind="stable")[:most].tolist()
                best += [(distances[at], start + at) for at in first if distances[at] < _FAR]
        means = []
        for sentence, best in zip(sentences, nearest, strict=True):
            scores = [meteor(sentence, self.sentences[at]) for _, at in sorted(best)[:most]] or [
                0.0
            ]
            means.append([sum(scores[:count]) / len(scores[:count]) for count in NEIGHBOR_COUNTS])
        return means

    @cached_property
    def _hashes(self) -> NDArray[np.int64]:
        return np.array([hash(sentence.tobytes()) for sentence in self.sentences])

    @cached_property
    def _grams(self) -> list[NDArray[np.uint64]]:
        """For each N, the sorted hashes of all N-grams, with their repeats."""
        return [np.sort(grams) for grams in _gram_hashes(self.sentences)]


def _gram_hashes(sentences: Sequence["array[int]"]) -> Iterator[NDArray[np.uint64]]:
    """For each N, a 64-bit hash of each N-gram that lies within a sentence."""
    words = np.frombuffer(b"".join(sentences), np.uint32)
    lengths = np.array([len(sentence) for sentence in sentences], np.int32)
    remaining = np.repeat(lengths.cumsum(), lengths) - np.arange(len(words))  # To a sentence's end.
    hashes = np.zeros(len(words), np.uint64)
    for size in GRAM_SIZES:
        hashes = hashes[: max(len(words) - size + 1, 0)]
        hashes += words[size - 1 :]
        hashes *= _MIX
        hashes ^= hashes >> np.uint64(32)
        yield hashes[remaining[: len(hashes)] >= size]
