"""Batches of segments of similar length."""

from collections.abc import Iterator, Sequence

from qe.data.segments import Segment

BATCH_CHARACTERS = {"cpu": 4_000, "accelerator": 100_000}
"""About 1,000 tokens, whose states stay in a CPU's cache; and about 25,000, which fill a GPU."""


def length_of(segment: Segment) -> int:
    return len(segment.source) + len(segment.translation)


def by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Indices in batches of like lengths, each of at most `tokens` tokens once it is padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def batches_by_length(segments: Sequence[Segment], device_type: str) -> Iterator[list[int]]:
    """The segments' positions, in batches of a size that suits the device."""
    lengths = [length_of(segment) + 16 for segment in segments]  # 16 for the control tokens
    return by_length(lengths, BATCH_CHARACTERS["cpu" if device_type == "cpu" else "accelerator"])
