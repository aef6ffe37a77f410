"""Compute uncertainty features, as a table to train and score with."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from qe.cli.options import add_data_arguments, add_hardware_options, open_data
from qe.data.reader import Data, ReadOptions
from qe.data.segments import Segment
from qe.data.storage import check_output
from qe.errors import InputError
from qe.features.extraction import Shard, extract
from qe.features.extractor import Extractor
from qe.features.groups import FAMILIES, GROUPS, Group, choose_groups
from qe.features.settings import DEFAULT_MLM, Resource, Settings, option_of
from qe.features.softmax import lacking_log_probs

_NEEDED = {
    "nmt": "--nmt MODEL, the translating model",
    "corpus": "--corpus DATA, the translating model's training data",
}

log = logging.getLogger(__name__)


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    groups = choose_groups(options.groups)
    settings = Settings(**{field.name: getattr(options, field.name) for field in fields(Settings)})
    shard = _shard(options.shard)
    for kind, remedy in _NEEDED.items():
        needing = [group.name for group in groups if kind in group.needs]
        if needing and not getattr(options, kind):
            raise InputError(f"{', '.join(needing)}: give {remedy}, or choose other --groups.")
    if options.output.suffix.lower() != ".parquet":
        raise InputError(f"{options.output}: a feature table is Parquet. End its name in .parquet.")
    data = open_data(options)
    corpus = Data(options.corpus or [], ReadOptions(options.corpus_columns, options.encoding))
    check_output(options.output, data.paths + corpus.paths)
    rows = list(data)

    extractor = _extractor(options, settings, groups, rows, corpus)
    count = extract(rows, groups, extractor, options.output, shard)
    columns = sum(len(group.columns) for group in groups)
    log.info(f"Wrote {columns} features of {count:,} rows to {options.output}.")


def _extractor(
    options: argparse.Namespace,
    settings: Settings,
    groups: Sequence[Group],
    rows: Sequence[Segment],
    corpus: Data,
) -> Extractor:
    resources: dict[str, Resource] = {}
    extractor = Extractor(settings, resources, device=options.device, precision=options.precision)
    if GROUPS["p_step"] in groups and (lacking := lacking_log_probs(rows)):
        if not options.nmt:
            raise InputError(
                f"{lacking[0].origin}: p_step needs the translation's log_probs, and this row has "
                f"none. Add that column, or give {_NEEDED['nmt']}."
            )
        extractor.force_p_step = True
        extractor.use_log_probs = any(row.log_probs for row in rows)
        log.info(f"p_step: --nmt stands in for log_probs in {len(lacking):,} of the rows.")
    needs = {need for group in groups for need in extractor.needs(group)}
    if "nmt" in needs and len(pairs := sorted({row.pair for row in rows if row.pair})) > 1:
        raise InputError(
            f"The data holds {', '.join(pairs)}, but --nmt translates in one direction. "
            "Run the command once for each pair."
        )
    for kind in sorted(needs - {"corpus"}):
        from qe.features.model_files import identify  # Imports torch.

        resources[kind] = identify(getattr(options, kind))
    if "corpus" in needs:
        from qe.features.training_data import Corpus  # Imports NumPy.

        extractor.corpus = Corpus(corpus)
        places = [",".join(map(_absolute, name.split(","))) for name in options.corpus]
        resources["corpus"] = Resource(places, extractor.corpus.revision)
    return extractor


def _absolute(name: str) -> str:
    return str(Path(name).resolve()) if Path(name).is_file() else name


def _shard(option: str) -> Shard:
    number, _, total = option.partition("/")
    if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total)):
        raise InputError(f"--shard is {option!r}. Write I/N with I from 1 to N, as in 2/4.")
    return Shard(int(number), int(total))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qe features",
        description=f"{__doc__} A run that is stopped resumes when the command is repeated.",
        epilog=f"groups: {', '.join(GROUPS)}",
    )
    add_data_arguments(parser)
    parser.add_argument(
        "--groups",
        nargs="+",
        default=["p_step"],
        metavar="NAME",
        help=f"groups, families ({', '.join(FAMILIES)}) or all (default: p_step)",
    )
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FILE.parquet", help="the table to write"
    )
    parser.add_argument(
        "--shard", default="1/1", metavar="I/N", help="compute only part I of N, counting from 1"
    )
    add_hardware_options(parser)
    inputs = parser.add_argument_group("what the groups need")
    inputs.add_argument(
        "--nmt", metavar="MODEL", help="the translating model: a Hugging Face name or folder"
    )
    inputs.add_argument(
        "--mlm", default=DEFAULT_MLM, metavar="MODEL", help="the masked LM (default: %(default)s)"
    )
    inputs.add_argument(
        "--corpus", nargs="+", metavar="DATA", help="the translating model's training data"
    )
    inputs.add_argument("--corpus-columns", metavar="COLUMNS", help="--columns, for the corpus")
    settings = parser.add_argument_group("settings")
    for field in fields(Settings):
        option, about = option_of(field.name), field.metadata["help"]
        if isinstance(field.default, bool):
            settings.add_argument(option, action="store_true", help=about)
        else:
            about += f" (default: {field.default})" if field.default else ""
            settings.add_argument(
                option, type=type(field.default), default=field.default, help=about
            )
    return parser
