"""Family I: the translating model's log-probability of each token (section 3.1)."""

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from qe.data.segments import Segment
from qe.features.statistics import Measured, summarise

if TYPE_CHECKING:
    from qe.features.translator import Translator


def lacking_log_probs(rows: Iterable[Segment]) -> list[Segment]:
    """The rows that only forced decoding can give a `p_step`. An empty translation needs none."""
    return [row for row in rows if row.log_probs is None and row.translation.strip()]


def p_step(rows: Sequence[Segment], translator: "Translator | None", use_column: bool) -> Measured:
    """Equations 1 to 4, from a row's `log_probs` or else by forcing its translation."""
    start = time.perf_counter()
    log_probs = [row.log_probs if use_column else None for row in rows]
    if translator:
        forced = iter(
            translator.force([r for r, own in zip(rows, log_probs, strict=True) if not own])
        )
        log_probs = [own or next(forced) for own in log_probs]
    return Measured([summarise(own or ()) for own in log_probs], time.perf_counter() - start)
