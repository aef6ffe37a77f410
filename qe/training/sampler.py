"""Batches of similar length, shared out among processes."""

import math
import random
from collections.abc import Iterator, Sequence

from torch.utils.data import Sampler

_POOL_BATCHES = 16  # Rows are sorted within pools of this many batches, so each epoch's differ.


class LengthSampler(Sampler[list[int]]):
    """This process's share of each batch. All processes get equally many, though some are empty.

    `batch_size` is the total over all processes, and the batches are the same for any number of
    them. With no `seed`, the rows keep their order.
    """

    def __init__(
        self, lengths: Sequence[int], batch_size: int, seed: int | None, rank: int, world_size: int
    ) -> None:
        self.lengths, self.batch_size, self.seed = lengths, batch_size, seed
        self.rank, self.world_size = rank, world_size
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return math.ceil(len(self.lengths) / self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        rows = list(range(len(self.lengths)))
        batches = _chunks(rows, self.batch_size)
        if self.seed is not None:
            rng = random.Random(f"{self.seed} {self.epoch}")
            rng.shuffle(rows)
            batches = [
                batch
                for pool in _chunks(rows, _POOL_BATCHES * self.batch_size)
                for batch in _chunks(sorted(pool, key=self.lengths.__getitem__), self.batch_size)
            ]
            rng.shuffle(batches)
        for batch in batches:
            yield batch[self.rank :: self.world_size]


def _chunks(rows: list[int], size: int) -> list[list[int]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
