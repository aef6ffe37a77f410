"""A whole run of `qe features`: blocks of rows, each kept on disk as soon as it is done."""

import hashlib
import json
import logging
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from qe import __version__
from qe.data.feature_tables import GroupRecord, RowKey, identity, write_table
from qe.data.segments import Segment
from qe.data.storage import atomic, cache_folder
from qe.features.extractor import Extractor, blocks_of
from qe.features.groups import Group
from qe.features.statistics import Measured

log = logging.getLogger(__name__)


class Shard(NamedTuple):
    number: int = 1
    """From 1."""
    total: int = 1


def extract(
    rows: Sequence[Segment],
    groups: Sequence[Group],
    extractor: Extractor,
    output: Path,
    shard: Shard,
) -> int:
    """Write a table of the shard's rows, in their order, and return how many those are."""
    blocks = blocks_of(rows)[shard.number - 1 :: shard.total]
    store = _Store(extractor, groups)
    missing = [store.missing(block) for block in blocks]
    pending = [row for block, own in zip(blocks, missing, strict=True) if own for row in block]
    extractor.prepare([g for g in groups if any(g in own for own in missing)], pending)

    columns = {column: array("d") for group in groups for column in group.columns}
    seconds = dict.fromkeys(groups, 0.0)
    places: dict[RowKey, int] = {}
    total = sum(map(len, blocks))
    if len(pending) < total:
        log.info(f"{total - len(pending):,} of {total:,} rows are in the cache already.")
    with tqdm(total=len(pending), unit="row", desc="features", delay=2, smoothing=0.1) as progress:
        for block, own in zip(blocks, missing, strict=True):
            for group, measured in store.complete(block).items():
                seconds[group] += measured.seconds
                for at, column in enumerate(group.columns):
                    columns[column].extend(values[at] for values in measured.values)
            places |= {RowKey.of(row): at for at, row in enumerate(block, len(places))}
            progress.update(len(block) if own else 0)

    kept = [key for key in map(RowKey.of, rows) if key in places]
    write_table(
        output,
        kept,
        {
            name: array("d", (values[places[key]] for key in kept))
            for name, values in columns.items()
        },
        {g.name: GroupRecord(g.family, extractor.provenance(g), seconds[g]) for g in groups},
    )
    return len(kept)


class _Store:
    """A file for each block, named by its rows, with an entry for each way of making a group."""

    def __init__(self, extractor: Extractor, groups: Sequence[Group]) -> None:
        self.extractor, self.groups = extractor, groups
        self.entries = {}
        for group in groups:
            if needs := extractor.needs(group):  # The others are quicker to compute than to store.
                hardware = () if needs == ("corpus",) else extractor.hardware
                kinds = [str(part).partition(":")[0] for part in hardware]
                made = identity(extractor.provenance(group))
                self.entries[group] = _digest([__version__, group.name, made, kinds])

    def missing(self, block: Sequence[Segment]) -> list[Group]:
        stored = self._read(block)
        lacking = [group for group, entry in self.entries.items() if entry not in stored]
        return lacking if self.entries else list(self.groups)

    def complete(self, block: Sequence[Segment]) -> dict[Group, Measured]:
        stored = self._read(block)
        found = {
            g: Measured(*stored[entry]) for g, entry in self.entries.items() if entry in stored
        }
        fresh = self.extractor.compute(block, [g for g in self.groups if g not in found])
        if added := {entry: fresh[g] for g, entry in self.entries.items() if g in fresh}:
            with atomic(self._path(block)) as draft:  # Another run may have added to it meanwhile.
                draft.write_text(json.dumps(self._read(block) | added))
        return found | fresh

    def _read(self, block: Sequence[Segment]) -> dict[str, Any]:
        try:
            return json.loads(self._path(block).read_bytes()) if self.entries else {}
        except (FileNotFoundError, ValueError):  # A damaged file is computed again.
            return {}

    def _path(self, block: Sequence[Segment]) -> Path:
        name = _digest([RowKey.of(row) for row in block])
        return cache_folder(f"features/{name[:2]}") / f"{name}.json"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
