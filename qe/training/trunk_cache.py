"""The frozen trunk's states on disk, so that epochs and seeds pay only for the trainable top."""

import hashlib
import logging
import math
import shutil
import sqlite3
import time
from array import array
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from qe.data.segments import Segment
from qe.data.storage import cache_folder
from qe.networks.batching import batches_by_length
from qe.networks.hardware import autocast
from qe.networks.pairs import PairBatch
from qe.networks.regressor import Regressor

GIGABYTE = 10**9
_VERSION = 1  # Of the stored states. Raising it starts new caches; the budget evicts the old.

log = logging.getLogger(__name__)


class TrunkCache:
    """One SQLite file for each encoder, set of layers and precision; a row for each window.

    SQLite's transactions are what lets it survive a kill, and lets runs share it. Calling it gives
    the same as `network.trunk`, and computes what isn't stored.
    """

    def __init__(self, network: Regressor, dtype: torch.dtype, gigabytes: float) -> None:
        self.network, self.dtype, self.budget = network, dtype, gigabytes * GIGABYTE
        # Normalised states are small enough for fp16, which rounds them 8 times finer than bf16.
        self.stored_dtype = torch.float32 if dtype == torch.float32 else torch.float16
        identity = (_VERSION, network.pretrained.fingerprint, network.trunk_layers, str(dtype))
        name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        self.path = cache_folder("trunk") / f"{name}.sqlite"
        self.database = sqlite3.connect(self.path, timeout=600)
        self.database.execute("PRAGMA page_size = 16384")
        self.database.execute("CREATE TABLE IF NOT EXISTS states (key BLOB UNIQUE, states BLOB)")
        self.path.touch()  # The least recently used files are the first to go.

    def __call__(self, batch: PairBatch) -> Tensor:
        query = "SELECT states FROM states WHERE key = ?"
        found = [self.database.execute(query, [_key(ids)]).fetchone() for ids in batch.windows]
        if all(found):
            joined = bytearray().join(states for (states,) in found)
            stored = torch.frombuffer(joined, dtype=self.stored_dtype).to(batch.ids.device)
        else:
            stored = self._compute(batch)
        layers = len(self.network.trunk_layers)
        return stored.view(len(batch.ids), layers, -1).transpose(0, 1).float()

    def fill(self, segments: Sequence[Segment], device: torch.device) -> None:
        """Store what is missing, as far as the budget allows, after saying what that will take."""
        missing, tokens = self._missing(segments)
        if not missing:
            return
        per_token = len(self.network.trunk_layers) * self.network.encoder.hidden
        needed = tokens * per_token * self.stored_dtype.itemsize
        room = self._make_room(needed)
        if room < needed:
            log.info(
                f"The cache has room for {room / GIGABYTE:.1f} of the {needed / GIGABYTE:.1f} GB "
                "that the frozen layers need, so some are computed again in each epoch. "
                "--model.cache_gigabytes sets the budget, and QE_CACHE_DIR the place."
            )
        batches = list(batches_by_length(missing, device.type))
        stored = 0
        with tqdm(total=tokens, desc="Caching", unit=" tokens", disable=None, leave=False) as bar:
            for number, positions in enumerate(batches):
                batch = self.network.tokenizer([missing[n] for n in positions], device)
                stored += len(batch.ids) * per_token * self.stored_dtype.itemsize
                if stored > room:
                    break
                start = time.perf_counter()
                self._store(batch)
                if number == min(1, len(batches) - 1):  # The first batch also reads the weights.
                    minutes = (time.perf_counter() - start) * tokens / len(batch.ids) / 60
                    log.info(
                        f"Caching the frozen layers for {len(missing):,} rows: "
                        f"{tqdm.format_sizeof(min(needed, room), 'B')} in {self.path.parent}, "
                        f"about {math.ceil(minutes * min(1, room / needed))} min."
                    )
                bar.update(len(batch.ids))

    def _missing(self, segments: Sequence[Segment]) -> tuple[list[Segment], int]:
        """The segments that aren't wholly stored, once each, and their number of tokens."""
        known = {key for (key,) in self.database.execute("SELECT key FROM states")}
        missing, tokens = [], 0
        for start in range(0, len(segments), 256):
            batch = self.network.tokenizer(segments[start : start + 256], torch.device("cpu"))
            owners = set()
            for ids, owner in zip(batch.windows, batch.window_segments.tolist(), strict=True):
                if (key := _key(ids)) not in known:
                    known.add(key)
                    owners.add(owner)
            missing += [segments[start + owner] for owner in sorted(owners)]
            sizes = torch.bincount(batch.window_segments[batch.token_windows])
            tokens += int(sizes[sorted(owners)].sum())
        return missing, tokens

    def _make_room(self, needed: int) -> float:
        """Evict other files, oldest first, until `needed` bytes fit; return the bytes that do."""
        others = [path for path in self.path.parent.glob("*.sqlite") if path != self.path]
        others.sort(key=lambda path: -path.stat().st_mtime)
        while others and _size([self.path, *others]) + needed > self.budget:
            others.pop().unlink()
        spare = (
            shutil.disk_usage(self.path.parent).free - 2 * GIGABYTE
        )  # Checkpoints need room too.
        return max(0, min(self.budget - _size([self.path, *others]), spare))

    def _store(self, batch: PairBatch) -> None:
        states = self._compute(batch).cpu().split([len(ids) for ids in batch.windows])
        rows = [
            (_key(ids), window.numpy().tobytes())
            for ids, window in zip(batch.windows, states, strict=True)
        ]
        try:
            with self.database:
                self.database.executemany("INSERT OR IGNORE INTO states VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}. Free some space, or set QE_CACHE_DIR.") from None

    @torch.no_grad()
    def _compute(self, batch: PairBatch) -> Tensor:
        """(tokens, layers, hidden), rounded as it is stored"""
        with autocast(batch.ids.device, self.dtype):
            return self.network.trunk(batch).transpose(0, 1).to(self.stored_dtype).contiguous()


def _key(ids: Sequence[int]) -> bytes:
    return hashlib.blake2b(array("i", ids), digest_size=16).digest()


def _size(paths: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
