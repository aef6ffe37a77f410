"""Acting on estimates: marking rows for review, and keeping each source's best translation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from qe.data.estimates import Estimate
from qe.data.segments import Segment

REVIEW = "review"


def goodness(value: float, output: str) -> float:
    """The value, turned so that higher is better."""
    return -value if output == "hter" else value


def is_worse(value: float, than: float, output: str) -> bool:
    return goodness(value, output) < goodness(than, output)


def mark_for_review(
    estimates: Iterable[Estimate], threshold: float, output: str
) -> Iterator[Estimate]:
    for estimate in estimates:
        worse = is_worse(getattr(estimate, output), threshold, output)
        yield replace(estimate, flags=(*estimate.flags, REVIEW)) if worse else estimate


class SourceKeys:
    """Gives rows equal keys where they translate the same source.

    If a system translates a source twice, its second row goes with the other systems' second.
    """

    def __init__(self) -> None:
        self._seen: Counter[Hashable] = Counter()

    def __call__(self, segment: Segment) -> Hashable:
        source = (segment.pair, segment.source)
        self._seen[segment.system, source] += segment.system is not None
        return source, self._seen[segment.system, source]


def pick_best(estimates: Iterable[Estimate], output: str) -> Iterator[Estimate]:
    """Each source's best translation, in the order of the sources. Of equals, the first."""
    key_of, best = SourceKeys(), dict[Hashable, Estimate]()
    for estimate in estimates:
        key = key_of(estimate.segment)
        if key not in best or is_worse(
            getattr(best[key], output), getattr(estimate, output), output
        ):
            best[key] = estimate
    yield from best.values()
