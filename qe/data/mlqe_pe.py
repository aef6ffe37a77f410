"""MLQE-PE (Fomicheva et al., CC0) by name, with all its labels on the raw text's rows."""

import hashlib
import logging
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qe.data.rows import Row
from qe.data.storage import cache_folder
from qe.data.words import locate_words
from qe.errors import InputError

PREFIX = "mlqe-pe:"
PAIRS = ("si-en", "ne-en", "et-en", "ro-en", "ru-en", "en-de", "en-zh")
SPLITS = ("train", "dev", "test")
URL = "https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a1140416cf80507b5a829659383c878feb8/"
CHECKSUMS = dict(
    line.split() for line in Path(__file__).with_suffix(".sha256").read_text().splitlines()
)

log = logging.getLogger(__name__)


def mlqe_pe_rows(name: str) -> list[Row]:
    """The rows of a set such as `mlqe-pe:et-en:dev` or `mlqe-pe:all:test`."""
    pair, _, split = name.removeprefix(PREFIX).partition(":")
    if pair not in (*PAIRS, "all") or split not in SPLITS:
        raise InputError(
            f"{name} is not a set of MLQE-PE. Write {PREFIX}PAIR:SPLIT, where PAIR is one of "
            f"{', '.join(PAIRS)} or all, and SPLIT is one of {', '.join(SPLITS)}."
        )
    return [row for each in (PAIRS if pair == "all" else [pair]) for row in _rows(each, split)]


def _rows(pair: str, split: str) -> Iterator[Row]:
    """Join the assessments, which hold raw text, with the post-edits, which hold tokenised text."""
    assessed = _archive("direct-assessments", pair, split)
    edited = _archive("post-editing", pair, split)
    header, *records = (line.split("\t") for line in assessed["tsv"])
    unplaced = 0
    for number, record in enumerate(records):
        assessment = dict(zip(header, record, strict=True))
        cells: dict[str, Any] = {
            "id": record[0],
            "pair": pair,
            "source": assessment["original"],
            "translation": assessment["translation"],
            "z_mean": assessment["z_mean"],
            "raw_score": float(assessment["mean"]),
            "hter": edited["hter"][number],
            "post_edit": edited["pe"][number],
            "log_probs": assessed["word_probas"][number],
            "pieces": assessed["pieces"][number],
        }
        sides = (("source", "src", "source_"), ("translation", "mt", ""))
        for side, extension, prefix in sides:
            words = edited[extension][number]
            placed = locate_words(cells[side], words.split()) is not None
            cells[f"{prefix}tokens"] = words if placed else None
            cells[f"{prefix}tags"] = edited[f"{prefix}tags"][number] if placed else None
        if cells["tags"] is None:  # This post-edit is of another text.
            cells["post_edit"] = None
        unplaced += cells["tags"] is None or cells["source_tags"] is None
        yield Row(f"{PREFIX}{pair}:{split}, row {number + 1}", cells)
    if unplaced:
        log.info(
            f"{PREFIX}{pair}:{split}: {unplaced} of {len(records):,} rows keep their sentence "
            "labels but not their tags, whose words differ from the raw text."
        )


def _archive(kind: str, pair: str, split: str) -> dict[str, list[str]]:
    """The lines of an archive's files, by their extension; or as `word_probas` and `pieces`."""
    files = {}
    with tarfile.open(_fetch(f"data/{kind}/{split}/{pair}-{split}.tar.gz")) as archive:
        for member in archive:
            name = Path(member.name).name
            stream = archive.extractfile(member)
            if stream and not name.startswith(".") and not name.endswith(".pdf"):
                named = {"word_probas": "word_probas", "mt": "pieces"}
                key = named.get(name.partition(".")[0], name.rpartition(".")[2])
                files[key] = [line.decode().rstrip("\r\n") for line in stream]
    return files


def _fetch(name: str) -> Path:
    if folder := os.environ.get("QE_DATA_DIR"):
        path = Path(folder) / "mlqe-pe" / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != CHECKSUMS[name]:
            raise InputError(
                f"{path} is missing or is not MLQE-PE's file. Correct QE_DATA_DIR, or unset it "
                "to download the data."
            )
        return path

    import pooch  # Slow to import, so only downloads pay.

    pooch.get_logger().setLevel(logging.WARNING)
    path = cache_folder("mlqe-pe") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        log.info(f"Downloading {URL}{name}")
    try:
        pooch.retrieve(URL + name, f"sha256:{CHECKSUMS[name]}", path.name, path.parent)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't download {URL}{name} ({error}). Check the network, or set QE_DATA_DIR to a "
            "folder that holds a clone of the repository as mlqe-pe/."
        ) from None
    return path
