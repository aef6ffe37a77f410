"""What a set of estimates says, with no gold labels: means, comparisons, and the worst rows."""

import heapq
import itertools
import logging
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qe.data.estimates import Estimate
from qe.data.segments import Segment
from qe.data.signature import primary_of
from qe.data.triage import REVIEW, SourceKeys, goodness, is_worse
from qe.errors import InputError
from qe.evaluation.bootstrap import BOOTSTRAP_ROWS, interval, paired_test, resampled_weights
from qe.evaluation.metrics import Array
from qe.evaluation.results import NO_NAME, RESAMPLES

LISTED_ROWS = 20_000

log = logging.getLogger(__name__)


class Summary:
    """Takes rows one at a time, as segments whose labels are the predictions."""

    def __init__(self, by: str | None = None, threshold: float | None = None) -> None:
        self.by, self.threshold = by, threshold
        self.signature: str | None = None
        self.output = "score"
        self.values = array("d")
        self.flags: Counter[str] = Counter()
        self._systems: dict[str, dict[int, int]] = defaultdict(dict)  # Rows, by their source's key.
        self._groups: dict[str, list[int]] = defaultdict(list)
        self._key_of = SourceKeys()
        self._worst: list[tuple[float, int, Segment]] = []

    def add(self, row: Segment) -> None:
        signature = str(row.extras.get("signature") or "")
        if self.signature is None:
            self.signature = signature
            has_score = row.score is not None and primary_of(signature) != "hter"
            self.output = "score" if has_score else "hter"
        elif signature != self.signature:
            raise InputError(
                f"{row.origin} was scored by {signature!r}, and others by {self.signature!r}. "
                "Such scores don't compare: score all rows alike."
            )
        value, number = getattr(row, self.output), len(self.values)
        if value is None:
            raise InputError(f"{row.origin} has no score or hter. Give an output of `qe score`.")
        self.values.append(value)
        self.flags.update(self.flags_of(row))
        if row.system:
            self._systems[row.system][hash(self._key_of(row))] = number
        if self.by:
            self._groups[self._group_of(row, self.by)].append(number)
        keep = heapq.heappush if number < LISTED_ROWS else heapq.heappushpop
        keep(self._worst, (-goodness(value, self.output), -number, row))

    def watch(self, estimates: Iterable[Estimate]) -> Iterator[Estimate]:
        """Add each estimate as it passes."""
        for estimate in estimates:
            known = {
                name: getattr(estimate.segment, name) for name in ("id", "pair", "system", "origin")
            }
            extras = {
                "signature": estimate.signature,
                "flags": list(estimate.flags),
                "interval": estimate.interval,
            }
            self.add(replace(estimate.as_labels(), extras=extras, **known))
            yield estimate

    def flags_of(self, row: Segment) -> list[str]:
        given = row.extras.get("flags") or []
        flags = list(map(str, given)) if isinstance(given, list) else str(given).split()
        if self.threshold is None:
            return flags
        review = is_worse(getattr(row, self.output), self.threshold, self.output)
        return [flag for flag in flags if flag != REVIEW] + [REVIEW] * review

    def _group_of(self, row: Segment, column: str) -> str:
        if column in ("id", "pair", "system"):
            return getattr(row, column) or NO_NAME
        cell = row.extras.get(column)
        return NO_NAME if cell is None or cell == "" else str(cell)

    def worst(self) -> list[Segment]:
        """Up to `LISTED_ROWS` rows, worst first."""
        return [row for *_, row in sorted(self._worst, reverse=True)]

    def exit_status(self, limit: float | None) -> int:
        """1, with a message, if the mean of all rows or of any system's is worse than the limit."""
        values = np.array(self.values)
        parts = {
            f"system {name!r}": values[list(rows.values())] for name, rows in self._systems.items()
        }
        for name, part in {"all rows": values, **parts}.items():
            if limit is not None and len(part) and is_worse(part.mean(), limit, self.output):
                log.warning(
                    f"The mean {self.output} of {name} is {part.mean():.4g}: worse than {limit:g}."
                )
                return 1
        return 0

    def to_json(self) -> dict[str, Any]:
        if self.by and set(self._groups) == {NO_NAME}:
            raise InputError(f"--by {self.by}: no row has a value in a column of that name.")
        values = np.array(self.values)
        systems = self._systems
        return {
            "signature": self.signature,
            "output": self.output,
            **_mean(values),
            "flags": dict(self.flags.most_common()),
            "systems": {name: _mean(values[list(rows.values())]) for name, rows in systems.items()},
            "comparisons": [
                comparison
                for names in itertools.combinations(systems, 2)
                if (comparison := self._compare(values, names))
            ],
            "by": self.by,
            "groups": {name: _mean(values[rows]) for name, rows in self._groups.items()},
        }

    def _compare(self, values: Array, names: Sequence[str]) -> dict[str, Any] | None:
        """A paired test on the sources that both systems translated."""
        first, second = (self._systems[name] for name in names)
        shared = [(row, second[key]) for key, row in first.items() if key in second]
        if not shared:
            return None
        differences = np.subtract(*values[np.transpose(shared)])
        return {
            "systems": list(names),
            "n": len(shared),
            "difference": float(differences.mean()),
            **paired_test(_resampled_means(differences)),
        }


def _mean(values: Array) -> dict[str, Any]:
    mean = float(values.mean()) if len(values) else None
    return {"n": len(values), "mean": mean, "interval": interval(_resampled_means(values))}


def _resampled_means(values: Array) -> Array:
    """Empty for under ten rows, of which a bootstrap would claim far too much."""
    rng = np.random.default_rng(0)
    if len(values) < 10:
        return np.empty(0)
    if len(values) > BOOTSTRAP_ROWS:  # The means are normal, and are drawn as such.
        return rng.normal(values.mean(), values.std() / len(values) ** 0.5, RESAMPLES)
    chunks = resampled_weights(len(values), RESAMPLES, rng)
    return np.concatenate([weights @ values for weights in chunks]) / len(values)
