"""Parallel text for pre-training, where a few unusable pairs among millions are left out."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from qe.data.flags import is_blank
from qe.data.reader import Data
from qe.data.segments import Segment


@dataclass
class ParallelText:
    """`data`'s pairs, with their sides swapped if `reverse`."""

    data: Data
    reverse: bool = False
    left_out: int = 0
    """How many pairs the last reading found empty or overlong."""

    def __iter__(self) -> Iterator[Segment]:
        self.left_out = 0
        for segment in self.data.or_none_if_overlong():
            if segment is None or is_blank(segment.source) or is_blank(segment.translation):
                self.left_out += 1
            elif self.reverse:
                yield replace(
                    segment,
                    source=segment.translation,
                    translation=segment.source,
                    tokens=segment.source_tokens,
                    source_tokens=segment.tokens,
                )
            else:
                yield segment


def lot(text: str, purpose: str) -> float:
    """A number from 0 to 1 that depends only on the text, so that its repeats share their fate."""
    return (
        int.from_bytes(hashlib.blake2b(f"{purpose} {text}".encode(), digest_size=8).digest())
        / 2**64
    )
