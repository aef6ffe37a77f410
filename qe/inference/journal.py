"""Finished blocks of predictions on disk, so that an interrupted run need not start over."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qe.data.segments import Segment
from qe.inference.predictions import Prediction


class Journal:
    """A line for each block, with a digest of its rows and of what scored them."""

    def __init__(self, file: BinaryIO, identity: str) -> None:
        self.file, self.identity = file, identity

    def recall_or(
        self, predict: Callable[[], list[Prediction]], block: Sequence[Segment]
    ) -> list[Prediction]:
        """The next block's recorded predictions if they are for these rows; or else new ones."""
        rows = [segment.inputs for segment in block]
        digest = hashlib.sha256(repr((self.identity, rows)).encode()).hexdigest().encode()
        start, line = self.file.tell(), self.file.readline()
        if line.startswith(digest) and line.endswith(b"\n"):
            return [Prediction(*fields) for fields in json.loads(line[len(digest) :])]
        self.file.truncate(start)
        self.file.seek(start)
        predictions = predict()
        self.file.write(digest + json.dumps(predictions).encode() + b"\n")
        self.file.flush()
        return predictions


@contextmanager
def journal_of(output: Path | None, identity: str, resume: bool) -> Iterator[Journal | None]:
    """The journal beside an output file. It is removed when the output is whole."""
    if output is None:
        yield None
        return
    path = output.with_name(f".{output.name}.journal")
    with path.open("r+b" if resume and path.exists() else "w+b") as file:
        yield Journal(file, identity)
    path.unlink(missing_ok=True)
