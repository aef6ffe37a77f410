"""Features for a trained model's rows: from the user's tables, or computed as in training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from qe.data.feature_tables import FeatureTables, differences
from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.groups import GROUPS
from qe.features.softmax import lacking_log_probs
from qe.features.statistics import summarise


class FeatureSupply:
    def __init__(
        self, columns: Sequence[str], provenance: Mapping[str, Any], *, device: torch.device
    ) -> None:
        self.columns, self.provenance, self.device = tuple(columns), provenance, device

    def attach(self, segments: Sequence[Segment], tables: FeatureTables | None) -> list[Segment]:
        if tables is not None:
            found = tables.provenance(self.columns)
            for group, made in self.provenance.items():
                if difference := differences(found.get(group, {}), made):
                    raise InputError(f"The table's {group} is not the model's: {difference}.")
            return list(tables.attach(segments, self.columns))
        names = GROUPS["p_step"].columns
        if segments and not set(self.columns) <= set(names):
            raise InputError(f"{segments[0].origin}: no features. Run `qe features`.")
        for row in lacking_log_probs(segments):
            raise InputError(f"{row.origin}: no log_probs. Add them, or run `qe features`.")
        rows = [dict(zip(names, summarise(s.log_probs or ()), strict=True)) for s in segments]
        return [
            replace(segment, features=tuple(row[column] for column in self.columns))
            for segment, row in zip(segments, rows, strict=True)
        ]
