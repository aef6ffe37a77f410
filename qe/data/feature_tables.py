"""Tables of numeric features, and their join with segments on both texts."""

import hashlib
import json
import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from qe.data.columns import parse_number
from qe.data.reader import Data, ReadOptions
from qe.data.segments import Segment
from qe.data.storage import atomic
from qe.errors import InputError

FORMAT = 1
METADATA_KEY = b"qe.features"
# Ours; a label that passes through the reader; and the row numbers that pandas saves.
_NOT_FEATURES = ("log_probs_digest", "raw_score", "column_1", "__index_level_0__")

Provenance = Mapping[str, Any]
"""How one group was made: its models with their revisions, its settings and its seed."""


class GroupRecord(NamedTuple):
    """What one of our tables says about a group of its columns."""

    family: str
    provenance: Provenance
    seconds: float
    """What the table's rows would have taken with this group alone."""


class RowKey(NamedTuple):
    """All that a row's features depend on."""

    source: str
    translation: str
    log_probs_digest: str

    @classmethod
    def of(cls, segment: Segment) -> "RowKey":
        digest = ""
        if segment.log_probs:  # Rounded, so that a copy of the data in float32 still matches.
            digest = hashlib.sha256(array("f", segment.log_probs)).hexdigest()[:16]
        return cls(segment.source, segment.translation, digest)


def group_of(column: str) -> str:
    """`p_step` for `p_step.mean`. A column with no dot in its name is a group of its own."""
    return column.partition(".")[0] or column


def identity(provenance: Provenance) -> dict[str, Any]:
    """A provenance less the places of its models and corpus, which may differ between machines."""
    return {
        key: value.get("revision") if isinstance(value, Mapping) else value
        for key, value in provenance.items()
    }


def differences(first: Provenance, second: Provenance) -> str:
    """What sets two ways of making a group apart, in words; empty if they are the same."""
    if bool(first) != bool(second):
        return "only one of them records how it was made"
    one, other = identity(first), identity(second)
    return "; ".join(
        f"{key} is {_shown(first.get(key))} against {_shown(second.get(key))}"
        for key in one | other
        if one.get(key) != other.get(key)
    )


def write_table(
    path: Path,
    keys: Sequence[RowKey],
    columns: Mapping[str, Sequence[float]],
    groups: Mapping[str, GroupRecord],
) -> None:
    import pyarrow.parquet  # Slow to import, so only Parquet files pay.

    texts = {
        name: pyarrow.array([key[place] for key in keys], pyarrow.large_string())
        for place, name in enumerate(RowKey._fields)
    }
    numbers = {name: pyarrow.array(values, pyarrow.float64()) for name, values in columns.items()}
    about = {"format": FORMAT, "groups": {name: group._asdict() for name, group in groups.items()}}
    table = pyarrow.table(texts | numbers, metadata={METADATA_KEY: json.dumps(about)})
    with atomic(path) as draft:
        pyarrow.parquet.write_table(table, draft)


@dataclass
class _Table:
    name: str
    keys: list[RowKey]
    columns: dict[str, Sequence[float]]  # NaN stands for an empty cell.
    groups: dict[str, GroupRecord] = field(default_factory=dict)  # Empty in a user's own table.

    def __post_init__(self) -> None:
        self.rows: dict[tuple[str, str], list[int]] = {}
        for row, key in enumerate(self.keys):
            self.rows.setdefault(key[:2], []).append(row)

    def provenance(self, group: str) -> Provenance:
        return self.groups[group].provenance if group in self.groups else {}


class FeatureTables:
    """Our tables and users' own, as one. They may differ in their rows, their columns or both."""

    def __init__(self, paths: Sequence[str], options: ReadOptions | None = None) -> None:
        self._tables = [_read_ours(path) or _read_theirs(path, options) for path in paths]
        self._names = ", ".join(paths)
        self.columns = tuple(dict.fromkeys(name for t in self._tables for name in t.columns))

    def select(self, wanted: Sequence[str] | None) -> tuple[str, ...]:
        """The columns that some groups, families or columns stand for; all of them for None."""
        families = {name: group.family for t in self._tables for name, group in t.groups.items()}
        chosen: list[str] = []
        for name in ["all"] if wanted is None else wanted:
            found = [
                column
                for column in self.columns
                if name in ("all", column, group_of(column), families.get(group_of(column)))
            ]
            if not found:
                groups = ", ".join(dict.fromkeys(map(group_of, self.columns)))
                raise InputError(
                    f"No feature group or column is called {name!r}. The tables given "
                    f"({self._names or 'none'}) have: {groups or 'nothing'}. Choose among those, "
                    "or compute more with `qe features`."
                )
            chosen += found
        return tuple(dict.fromkeys(chosen))

    def provenance(self, columns: Sequence[str]) -> dict[str, Any]:
        """How each of our groups among the columns was made. The tables must agree on it."""
        found = {}
        for column in columns:
            group = group_of(column)
            first, *others = self._holders(column)
            for other in others:
                if difference := differences(first.provenance(group), other.provenance(group)):
                    raise InputError(
                        f"{first.name} and {other.name} both have {group}, but not made alike: "
                        f"{difference}. Run `qe features` with the same options for both."
                    )
            if first.provenance(group):
                found[group] = dict(first.provenance(group))
        return found

    def seconds_a_row(self, group: str) -> float | None:
        """What the group took to compute on its own, if the tables record it."""
        tables = [table for table in self._tables if group in table.groups and table.keys]
        rows = sum(len(table.keys) for table in tables)
        return sum(table.groups[group].seconds for table in tables) / rows if rows else None

    def attach(self, segments: Iterable[Segment], columns: Sequence[str]) -> Iterator[Segment]:
        """The segments, with the values of `columns` as their `features`."""
        provenance = self.provenance(columns)
        holders = {column: self._holders(column) for column in columns}
        for segment in segments:
            key = RowKey.of(segment)
            values = (
                self._value(segment, key, column, holders[column], provenance) for column in columns
            )
            yield replace(segment, features=tuple(values))

    def _holders(self, column: str) -> list[_Table]:
        if holders := [table for table in self._tables if column in table.columns]:
            return holders
        raise InputError(
            f"The feature {column} is in none of the tables given ({self._names or 'none'}). "
            "Add the table that has it, or compute it with `qe features`."
        )

    def _value(
        self,
        segment: Segment,
        key: RowKey,
        column: str,
        tables: Sequence[_Table],
        provenance: Mapping[str, Provenance],
    ) -> float:
        found = [
            (table.keys[row], value)
            for table in tables
            for row in table.rows.get(key[:2], ())
            if not math.isnan(value := table.columns[column][row])
        ]
        own = [value for other, value in found if other == key]
        made = provenance.get(group_of(column))
        from_log_probs = made is not None and made.get("log_probs", False)
        values = own if own or (from_log_probs and segment.log_probs) else [v for _, v in found]
        if not values:
            remedy = "Add the row to the table, or compute features with `qe features`."
            if made:
                remedy = (
                    f"Compute it with `qe features DATA --groups {group_of(column)} --output "
                    "FILE.parquet`, and give that table too."
                )
            what = "these texts and log_probs" if found else "this source and translation"
            raise InputError(
                f"{segment.origin}: {self._names} has no {column} for {what}. {remedy}"
            )
        # Rows of ours with equal texts hold samples of one quantity, so any of them will do.
        if (made is None or from_log_probs) and len(set(values)) > 1:
            raise InputError(
                f"{segment.origin}: {self._names} has several values of {column} for these texts: "
                f"{min(values):g} and {max(values):g}. Keep one, or tell the rows apart by a "
                "log_probs column in both the data and the table."
            )
        return values[0]


def _read_ours(name: str) -> _Table | None:
    """The table, if `qe features` wrote it."""
    path = Path(name)
    if path.suffix.lower() != ".parquet" or not path.is_file():
        return None
    import pyarrow.parquet  # Slow to import, so only Parquet files pay.

    try:
        metadata = pyarrow.parquet.read_schema(path).metadata or {}
        if METADATA_KEY not in metadata:
            return None
        about = json.loads(metadata[METADATA_KEY])
        if about["format"] == FORMAT:
            table = pyarrow.parquet.read_table(path)
            keys = list(map(RowKey, *(table[part].to_pylist() for part in RowKey._fields)))
            columns = {
                column: array("d", table[column].cast("float64").to_numpy())
                for column in table.column_names
                if column not in RowKey._fields
            }
            groups = {group: GroupRecord(**record) for group, record in about["groups"].items()}
            return _Table(name, keys, dict(columns), groups)
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"{name} is not a whole feature table ({error}). Make it again with `qe features`."
        ) from None
    raise InputError(
        f"{name} has format {about['format']}, and this version of qe reads format {FORMAT}. "
        "Upgrade qe, or make the table again with `qe features`."
    )


def _read_theirs(name: str, options: ReadOptions | None) -> _Table:
    """A user's table. Its features are the columns, other than labels, that hold mostly numbers."""
    segments = list(Data(name, options))
    columns: dict[str, Sequence[float]] = {}
    for column in dict.fromkeys(column for segment in segments for column in segment.extras):
        values, faults = array("d", [math.nan] * len(segments)), []
        for row, segment in enumerate(segments):
            cell = segment.extras.get(column)
            if cell is not None and str(cell).strip():
                try:
                    values[row] = parse_number(cell, column)
                except InputError as error:
                    faults.append(f"{segment.origin}: {error}")
        numbers = sum(not math.isnan(value) for value in values)
        if numbers and numbers >= len(faults) and column not in _NOT_FEATURES:
            if faults:
                raise InputError(faults[0])
            columns[column] = values
    if not columns:
        raise InputError(
            f"{name} holds no features. Give a table with source, translation and columns of "
            "numbers, or make one with `qe features`."
        )
    return _Table(name, [RowKey.of(segment) for segment in segments], columns)


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{value.get('name')} at {str(value.get('revision'))[:15]}"
    return repr(value)
