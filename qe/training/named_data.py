"""What both DataModules need: data by its names, and loaders that serve whole batches."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Sampler

from qe.data.reader import Data, ReadOptions
from qe.errors import InputError

Names = str | list[str] | None


class NamedData(LightningDataModule):
    def __init__(self, names: Mapping[str, Names], options: ReadOptions) -> None:
        super().__init__()
        self.names = {split: as_list(given) for split, given in names.items()}
        self.options = options

    def data(self, split: str) -> Data:
        if not self.names[split]:
            raise InputError(f"There is no {split} data. Name it with --data.{split}.")
        if "-" in self.names[split]:
            raise InputError(f"--data.{split} can't be standard input. Save the data to a file.")
        return Data(self.names[split], self.options)

    @property
    def place(self) -> tuple[int, int]:
        """This process's rank, and the number of processes."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def loader(self, rows: Any, batches: Sampler[list[int]] | None) -> DataLoader[Any]:
        return DataLoader(
            rows,
            sampler=batches,
            batch_size=None,
            collate_fn=_unchanged,
            generator=torch.Generator(),  # Or it draws from dropout's, which a resume would shift.
        )

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch  # It holds no tensors: a network makes its own.


def run_seed() -> int:
    """The seed that `seed_everything` was given."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def _unchanged(batch: Any) -> Any:
    return batch
