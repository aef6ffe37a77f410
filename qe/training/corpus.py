"""A parallel corpus as token ids on disk, so that its size doesn't matter to memory."""

import hashlib
import logging
import random
from array import array
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from torch.utils.data import Dataset, Sampler
from tqdm import tqdm

from qe.data.parallel import ParallelText, lot
from qe.data.segments import Segment
from qe.data.storage import atomic, cache_folder
from qe.errors import InputError
from qe.inference.probe import Pair, encode_pair
from qe.networks.batching import by_length
from qe.networks.vocabulary import SIDES, Kind, VocabularyLearner, load_vocabulary, words_of

_VERSION = 1  # Of the files, and of the way that text is split.
_POOL_ROWS = 8192  # Batches are cut from pools of this many rows, sorted by length.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusSettings:
    tokenizers: tuple[Kind, Kind]
    vocabulary_size: int
    max_tokens: int
    share: float
    held_out: float
    """The share of sources that is kept for validation."""

    def is_held_out(self, segment: Segment) -> bool:
        return lot(segment.source, "validation") < self.held_out


class Corpus(Dataset[list[Pair]]):
    """The cached, memory-mapped form of some parallel text. A list of positions indexes it."""

    def __init__(self, text: ParallelText, settings: CorpusSettings) -> None:
        self.folder = cache_folder("corpora") / _fingerprint(text, settings)
        with FileLock(f"{self.folder}.lock"):  # Runs that start together encode it once.
            if not self.folder.exists():
                with atomic(self.folder) as draft:
                    draft.mkdir()
                    _write(draft, text, settings)
        self.vocabularies = [load_vocabulary(self.folder / side) for side in SIDES]
        self.tokens = np.memmap(self.folder / "tokens.bin", np.int32, "r")
        self.bounds = np.memmap(self.folder / "bounds.bin", np.int64, "r")  # (2 * pairs + 1,)

    def __len__(self) -> int:
        return len(self.bounds) // 2

    def __getitem__(self, positions: list[int]) -> list[Pair]:
        bounds = (self.bounds[2 * n : 2 * n + 3].tolist() for n in positions)
        return [Pair(self.tokens[a:b].tolist(), self.tokens[b:c].tolist()) for a, b, c in bounds]

    def lengths(self, positions: list[int]) -> list[int]:
        """Each pair's longer side, with its START and END."""
        bounds = self.bounds[2 * np.array(positions)[:, None] + np.arange(3)]
        return (np.diff(bounds).max(1) + 2).tolist()


class TokenSampler(Sampler[list[int]]):
    """An epoch of a fixed number of batches, each of at most `batch_tokens` a side with padding.

    Rows are drawn at random in pools, so no list of the corpus is ever held.
    """

    def __init__(
        self, corpus: Corpus, batch_tokens: int, steps: int, seed: int, rank: int, world_size: int
    ) -> None:
        self.corpus, self.batch_tokens, self.steps, self.seed = corpus, batch_tokens, steps, seed
        self.rank, self.world_size = rank, world_size
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[list[int]]:
        rng = random.Random(f"{self.seed} {self.epoch}")
        waiting: list[list[int]] = []
        for _ in range(self.steps):
            waiting = waiting or self._pool(rng)
            yield waiting.pop()[self.rank :: self.world_size]

    def _pool(self, rng: random.Random) -> list[list[int]]:
        rows = rng.sample(range(len(self.corpus)), min(len(self.corpus), _POOL_ROWS))
        grouped = by_length(self.corpus.lengths(rows), self.batch_tokens)
        batches = [[rows[place] for place in batch] for batch in grouped]
        rng.shuffle(batches)
        return batches


def _fingerprint(text: ParallelText, settings: CorpusSettings) -> str:
    """By content, so that a changed file is never served from the cache."""
    described = (_VERSION, astuple(settings), astuple(text.data.options), text.reverse)
    digest = hashlib.sha256(repr(described).encode())
    for path in text.data.paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    digest.update(repr([name for name in text.data.names if ":" in name]).encode())  # Named sets.
    return digest.hexdigest()[:24]


def _write(folder: Path, text: ParallelText, settings: CorpusSettings) -> None:
    def rows(step: str) -> Iterator[Segment]:
        for segment in tqdm(text, step, unit=" pairs", disable=None, leave=False):
            if lot(segment.source, "share") < settings.share and not settings.is_held_out(segment):
                yield segment

    learners = {side: VocabularyLearner() for side in SIDES}
    for segment in rows("Learning the vocabularies"):
        for side, learner in learners.items():
            learner.add(words_of(segment, side))
    if not learners["source"].sample:
        raise InputError("The corpus has no pairs to train on. Give more with --data.train.")
    vocabularies = {}
    for side, kind in zip(SIDES, settings.tokenizers, strict=True):
        vocabularies[side] = learners.pop(side).learn(kind, settings.vocabulary_size)
        vocabularies[side].save(folder / side)

    kept = overlong = end = 0
    with (folder / "tokens.bin").open("wb") as tokens, (folder / "bounds.bin").open("wb") as bounds:
        bounds.write(array("q", [0]))
        for segment in rows("Encoding the corpus"):
            source, target = encode_pair(segment, vocabularies)
            if max(len(source), len(target)) > settings.max_tokens:
                overlong += 1
                continue
            tokens.write(array("i", [*source, *target]))
            bounds.write(array("q", [end + len(source), end := end + len(source) + len(target)]))
            kept += 1
    if not kept:
        raise InputError("Every pair of the corpus is too long. Raise --data.max_tokens.")
    log.info(
        f"The corpus has {kept:,} pairs to train on. {text.left_out + overlong:,} were left out, "
        f"as empty or longer than {settings.max_tokens} tokens."
    )
