"""Splitting a batch that is too large for memory."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from qe.errors import InputError

Row = TypeVar("Row")
T = TypeVar("T")


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator has an exception of its own."""
    said = str(error)
    return isinstance(error, torch.OutOfMemoryError) or any(
        words in said for words in ("can't allocate memory", "not enough memory", "out of memory")
    )


def in_parts(work: Callable[[Sequence[Row]], T], rows: Sequence[Row]) -> list[T]:
    """The result of `work` on all the rows; or, if memory runs out, its results on each half."""
    try:
        return [work(rows)]
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
    # Outside the handler, whose traceback holds on to the tensors.
    if len(rows) == 1:
        raise InputError(
            "There is not enough memory for even one row. Free some, or use a smaller model or "
            "another device."
        )
    return in_parts(work, rows[: len(rows) // 2]) + in_parts(work, rows[len(rows) // 2 :])
