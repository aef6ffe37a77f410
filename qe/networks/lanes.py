"""Running two batches at once on a CPU."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
T = TypeVar("T")

_LANES = 2


def side_by_side(
    work: Callable[[Batch], T], batches: Sequence[Batch], device: torch.device
) -> Generator[T]:
    """The results of `work`, in order. Autocast and gradient modes don't reach it from the caller.

    While one batch is in Python or in a small operation, all cores but one would wait. So two
    run at once, each with half of torch's threads.
    """
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads % _LANES or len(batches) < 2 * _LANES:
        yield from map(work, batches)
        return
    try:
        with ThreadPoolExecutor(
            _LANES, initializer=torch.set_num_threads, initargs=(threads // _LANES,)
        ) as pool:
            yield from pool.map(work, batches)
    finally:
        torch.set_num_threads(threads)  # A lane's number would be every later thread's too.
