"""The frozen trunk's states on disk, so that epochs and seeds pay only for the trainable top."""

import hashlib
import logging
import math
import random
import shutil
import sqlite3
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import torch
from torch import Tensor
from tqdm import tqdm

from qe.data.segments import Segment
from qe.data.storage import cache_folder
from qe.networks.batching import batches_by_length
from qe.networks.hardware import autocast
from qe.networks.lanes import side_by_side
from qe.networks.memory import in_parts
from qe.networks.pairs import PairBatch
from qe.networks.regressor import Regressor
from qe.networks.transformer import Packing

GIGABYTE = 10**9
_KEPT_FREE = 2 * GIGABYTE  # Checkpoints need room too.
_PAGE_BYTES = 16384
_UNTIMED, _TIMED = 2, 6  # Batches: the first also read the weights.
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
        with self._writing():
            self.database = sqlite3.connect(self.path, timeout=600, check_same_thread=False)
            self.database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            self.database.execute(
                "CREATE TABLE IF NOT EXISTS states (key BLOB UNIQUE, states BLOB)"
            )
        self.path.touch()  # The least recently used files are the first to go.

    def __call__(self, batch: PairBatch) -> Tensor:
        found = self._stored(batch)
        if missing := [number for number, states in enumerate(found) if states is None]:
            for number, states in zip(missing, self._compute(batch, missing), strict=True):
                found[number] = states
        joined = bytearray().join(states for states in found if states)
        stored = torch.frombuffer(joined, dtype=self.stored_dtype).to(batch.ids.device)
        layers = len(self.network.trunk_layers)
        return stored.view(len(batch.ids), layers, -1).transpose(0, 1).float()

    def fill(self, segments: Sequence[Segment], device: torch.device) -> None:
        """Store what is missing, as far as the budget allows, after saying what that will take."""
        missing, tokens = self._missing(segments)
        if not missing:
            return
        per_token = len(self.network.trunk_layers) * self.network.encoder.hidden
        token_bytes = per_token * self.stored_dtype.itemsize
        needed = tokens * token_bytes
        room = self._make_room(needed)
        most_pages = self._pages() + room / _PAGE_BYTES
        if room < needed:
            log.info(
                f"The cache has room for {room / GIGABYTE:.1f} of the {needed / GIGABYTE:.1f} GB "
                "that the frozen layers need, so some are computed again in each epoch. "
                "--model.cache_gigabytes sets the budget, and QE_CACHE_DIR the place."
            )
        batches = list(batches_by_length(missing, device.type))
        random.Random().shuffle(batches)  # Runs that fill one cache at once then share the work.

        def compute(positions: Sequence[int]) -> tuple[int, list[tuple[bytes, bytes]]]:
            batch = self.network.tokenizer([missing[n] for n in positions], device)
            new = [number for number, states in enumerate(self._stored(batch)) if states is None]
            keys = [_key(batch.windows[number]) for number in new]
            return len(batch.ids), list(zip(keys, self._compute(batch, new), strict=True))

        start, untimed, done = time.perf_counter(), 0, 0
        with (
            tqdm(total=tokens, desc="Caching", unit=" tokens", disable=None, leave=False) as bar,
            closing(side_by_side(partial(in_parts, compute), batches, device)) as computed,
        ):
            for number, parts in enumerate(computed, 1):
                new = [row for _, rows in parts for row in rows]
                if not self._store(new, most_pages):
                    break
                count = sum(size for size, _ in parts)
                done += count
                bar.update(count)
                if number == min(_UNTIMED + _TIMED, len(batches)):
                    minutes = (time.perf_counter() - start) * tokens / (done - untimed) / 60
                    log.info(
                        f"Caching the frozen layers for {len(missing):,} rows: "
                        f"{tqdm.format_sizeof(min(needed, room), 'B')} in {self.path.parent}, "
                        f"about {math.ceil(minutes * min(1, room / needed))} min."
                    )
                elif number == _UNTIMED:
                    start, untimed = time.perf_counter(), done

    def _stored(self, batch: PairBatch) -> list[bytes | None]:
        """Each window's states, if they are stored."""
        query = "SELECT states FROM states WHERE key = ?"
        found = [self.database.execute(query, [_key(ids)]).fetchone() for ids in batch.windows]
        return [row and row[0] for row in found]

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
        files = {path: path.stat() for path in self.path.parent.glob("*.sqlite")}
        used = sum(found.st_size for found in files.values())
        for path in sorted(files.keys() - {self.path}, key=lambda path: files[path].st_mtime):
            if used + needed > self.budget:
                path.unlink(missing_ok=True)
                used -= files[path].st_size
        free = shutil.disk_usage(self.path.parent).free
        return max(0, min(self.budget - used, free - _KEPT_FREE))

    def _store(self, rows: Sequence[tuple[bytes, bytes]], most_pages: float) -> bool:
        """Whether they fitted, in a file that no other run has evicted."""
        with self._writing(), self.database:
            self.database.executemany("INSERT OR IGNORE INTO states VALUES (?, ?)", rows)
            if self._pages() > most_pages:
                self.database.rollback()
                return False
        return self.path.exists()

    def _pages(self) -> int:
        return self.database.execute("PRAGMA page_count").fetchone()[0]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_READONLY_DBMOVED":  # Evicted by another run.
                raise OSError(
                    f"{self.path}: {error}. Free some space, or set QE_CACHE_DIR."
                ) from None

    @torch.no_grad()
    def _compute(self, batch: PairBatch, windows: Sequence[int]) -> list[bytes]:
        """Those windows' states, each of shape (tokens, layers, hidden), as they are stored."""
        if not windows:
            return []
        device = batch.ids.device
        chosen = torch.isin(batch.token_windows, torch.tensor(windows, device=device))
        packing = Packing.of([len(batch.windows[number]) for number in windows], device)
        with autocast(device, self.dtype):
            states = self.network.trunk(batch.ids[chosen], batch.type_ids[chosen], packing)
        stored = states.transpose(0, 1).to(self.stored_dtype).cpu()
        return [window.numpy().tobytes() for window in stored.split(packing.lengths)]


def _key(ids: Sequence[int]) -> bytes:
    return hashlib.blake2b(array("i", ids), digest_size=16).digest()
