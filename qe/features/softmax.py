"""Family I: the translating model's log-probability of each token (section 3.1)."""

from collections.abc import Iterable, Sequence

from qe.data.segments import Segment


def lacking_log_probs(rows: Iterable[Segment]) -> list[Segment]:
    """The rows that only forced decoding can give a `p_step`. An empty translation needs none."""
    return [row for row in rows if row.log_probs is None and row.translation.strip()]
