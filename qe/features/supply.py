"""Features for a trained model's rows: from the user's tables, or computed as in training."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from qe.data import mlqe_pe
from qe.data.feature_tables import FeatureTables, RowKey, differences, group_of, identity
from qe.data.reader import Data
from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.extractor import Extractor, blocks_of
from qe.features.groups import GROUPS
from qe.features.model_files import identify
from qe.features.settings import Resource, Settings, command_for
from qe.features.softmax import lacking_log_probs
from qe.features.training_data import Corpus
from qe.networks.pretrained import Pretrained


class FeatureSupply:
    """`provenance` comes from a model folder, so nothing in it is trusted to run or unpickle.

    The local paths that it records are opened only with `trust_paths`.
    """

    def __init__(
        self,
        columns: Sequence[str],
        provenance: Mapping[str, Any],
        *,
        device: torch.device,
        precision: str = "auto",
        trust_paths: bool = False,
    ) -> None:
        if not all(isinstance(made, Mapping) for made in provenance.values()):
            raise InputError("The model's record of its features is damaged. Get the folder again.")
        self.columns, self.provenance = tuple(columns), provenance
        self.device, self.precision, self.trust_paths = device, precision, trust_paths
        self._extractors: dict[tuple[str, ...], Extractor] = {}

    def attach(self, segments: Sequence[Segment], tables: FeatureTables | None) -> list[Segment]:
        """The segments with their `features`. Columns that no table has are computed."""
        given = [column for column in self.columns if tables and column in tables.columns]
        lacking = [column for column in self.columns if column not in given]
        rows: list[dict[str, float]] = [{} for _ in segments]
        if tables and given:
            self._check(tables, given)
            for row, joined in zip(rows, tables.attach(segments, given), strict=True):
                row.update(zip(given, joined.features, strict=True))
        if lacking and segments:
            computed = self._compute(segments, lacking)
            for row, segment in zip(rows, segments, strict=True):
                row.update({column: computed[RowKey.of(segment)][column] for column in lacking})
        return [
            replace(segment, features=tuple(row[column] for column in self.columns))
            for segment, row in zip(segments, rows, strict=True)
        ]

    def _check(self, tables: FeatureTables, columns: Sequence[str]) -> None:
        found = tables.provenance(columns)
        for group in dict.fromkeys(map(group_of, columns)):
            made = self.provenance.get(group)
            if made and (difference := differences(found.get(group, {}), made)):
                raise InputError(
                    f"The table's {group} was not made like the one that the model was trained "
                    f"with: {difference}. Make it with `{command_for([group], made)}`."
                )

    def _compute(
        self, segments: Sequence[Segment], columns: Sequence[str]
    ) -> dict[RowKey, dict[str, float]]:
        for column in columns:
            name = group_of(column)
            if (
                name not in self.provenance
                or name not in GROUPS
                or column not in GROUPS[name].columns
            ):
                raise InputError(
                    f"{segments[0].origin}: the model needs the feature {column}, which came from "
                    "a table that `qe features` didn't make. Give such a table with --features."
                )
        values: dict[RowKey, dict[str, float]] = {RowKey.of(row): {} for row in segments}
        for names, made in self._made_alike(list(dict.fromkeys(map(group_of, columns)))):
            lacking = lacking_log_probs(segments) if "p_step" in names else []
            if lacking and "nmt" not in self.provenance["p_step"]:
                raise InputError(
                    f"{lacking[0].origin}: the model needs p_step, and this row has no log_probs. "
                    "Add that column; `qe features` computes p_step from it, and so does scoring."
                )
            groups = [GROUPS[name] for name in names]
            try:
                extractor = self._extractor(names, made)
                extractor.prepare(groups, segments)
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                raise InputError(
                    f"{segments[0].origin}: the model needs {', '.join(names)}, which can't be "
                    f"computed here: {str(error).rstrip('.')}. Run `{command_for(names, made)}`, "
                    "and give its table with --features."
                ) from None
            for block in tqdm(blocks_of(segments), "features", leave=False, disable=None, delay=2):
                for group, measured in extractor.compute(block, groups).items():
                    for row, found in zip(block, measured.values, strict=True):
                        values[RowKey.of(row)].update(zip(group.columns, found, strict=True))
        return values

    def _made_alike(self, names: Sequence[str]) -> list[tuple[list[str], dict[str, Any]]]:
        """Sets of groups whose models and settings agree, which can therefore share their work."""
        sets: list[tuple[list[str], dict[str, Any]]] = []
        for name in names:
            own = identity(self.provenance[name])
            for members, made in sets:
                if all(own.get(key, value) == value for key, value in identity(made).items()):
                    members.append(name)
                    made.update(self.provenance[name])
                    break
            else:
                sets.append(([name], dict(self.provenance[name])))
        return sets

    def _extractor(self, names: Sequence[str], made: Mapping[str, Any]) -> Extractor:
        if tuple(names) not in self._extractors:
            if not self.trust_paths and (paths := _local_paths(made)):
                raise InputError(
                    f"it was made with {paths[0]}, and a model folder opens no file outside itself "
                    "without --trust-paths"
                )
            extractor = Extractor(
                Settings(**{f.name: made[f.name] for f in fields(Settings) if f.name in made}),
                {kind: _model(Resource(**made[kind])) for kind in ("nmt", "mlm") if kind in made},
                use_log_probs=bool(made.get("log_probs")),
                force_p_step="nmt" in self.provenance.get("p_step", {}),
                device=str(self.device),
                precision=self.precision,
                allow_pickle=False,
            )
            if any(GROUPS[name].family == "ds" for name in names):
                extractor.corpus = _corpus(Resource(**made["corpus"]))
            self._extractors[tuple(names)] = extractor
        return self._extractors[tuple(names)]


def _local_paths(made: Mapping[str, Any]) -> list[str]:
    models = [Resource(**made[kind]) for kind in ("nmt", "mlm") if kind in made]
    corpora = Resource(**made["corpus"]).name if "corpus" in made else []
    return [model.name for model in models if model.is_local] + [
        name for name in corpora if not name.startswith(mlqe_pe.PREFIX)
    ]


def _model(recorded: Resource) -> Resource:
    if not recorded.is_local:
        Pretrained.on_hub(*recorded)  # Refuses anything but a hub model's name and commit.
    elif not Path(recorded.name).is_dir() or identify(recorded.name) != recorded:
        raise InputError(f"the folder {recorded.name} is missing, or holds another model now")
    return recorded


def _corpus(recorded: Resource) -> Corpus:
    for name in recorded.name:
        is_files = all(
            Path(part).is_absolute() and Path(part).is_file() for part in name.split(",")
        )
        if not is_files and not name.startswith(mlqe_pe.PREFIX):
            raise InputError(f"the corpus {name} is missing")
    corpus = Corpus(Data(recorded.name))
    if corpus.revision != recorded.revision:
        raise InputError(f"the corpus {' '.join(recorded.name)} holds other text now")
    return corpus
