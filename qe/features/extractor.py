"""Computes any groups for a block of rows, doing the work that they share once.

Models and their libraries load on first use, so `p_step` from `log_probs` needs neither.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qe.data.feature_tables import RowKey
from qe.data.segments import Segment
from qe.errors import InputError
from qe.features.groups import Group
from qe.features.settings import Resource, Settings
from qe.features.softmax import p_step
from qe.features.statistics import Measured

if TYPE_CHECKING:
    import torch

    from qe.features.mask_filler import MaskFiller
    from qe.features.training_data import Corpus
    from qe.features.translator import Translator

BLOCK_ROWS = 40
"""The unit of seeding, sharding and resuming. Its samples make one well-sized batch to decode."""

log = logging.getLogger(__name__)


def blocks_of(rows: Sequence[Segment]) -> list[list[Segment]]:
    """The distinct rows, in order."""
    distinct = list({RowKey.of(row): row for row in rows}.values())
    return [distinct[at : at + BLOCK_ROWS] for at in range(0, len(distinct), BLOCK_ROWS)]


@dataclass
class Extractor:
    settings: Settings
    resources: Mapping[str, Resource]
    """Those of `nmt`, `mlm` and `corpus` that the groups need."""
    corpus: "Corpus | None" = None
    use_log_probs: bool = True
    """Whether `p_step` reads a row's `log_probs`."""
    force_p_step: bool = False
    """Whether `p_step` forces the other rows through the translating model."""
    device: str = "auto"
    precision: str = "auto"
    allow_pickle: bool = True

    def needs(self, group: Group) -> tuple[str, ...]:
        return ("nmt",) if group.name == "p_step" and self.force_p_step else group.needs

    def provenance(self, group: Group) -> dict[str, Any]:
        needs = self.needs(group)
        column = {"log_probs": self.use_log_probs} if group.name == "p_step" else {}
        resources = {kind: self.resources[kind]._asdict() for kind in needs}
        return column | resources | self.settings.of(group, needs)

    def prepare(self, groups: Sequence[Group], rows: Sequence[Segment]) -> None:
        """Load the models, so that their faults show before any work, and name overlong rows."""
        needs = {need for group in groups for need in self.needs(group)}
        models: list[tuple[str, Translator | MaskFiller]] = []
        if "nmt" in needs:
            models.append(("nmt", self.translator))
        if "mlm" in needs:
            models.append(("mlm", self.filler))
        if any(group.family == "mc" for group in groups) and not self.translator.has_dropout():
            raise InputError(
                f"{self.resources['nmt'].name} has no dropout, so its samples would all be equal. "
                "Give it a rate, as in --dropout 0.1, or leave the mc groups out."
            )
        for kind, model in models:
            if long := [row for row in rows if model.is_overlong(row.source, row.translation)]:
                log.warning(
                    f"{long[0].origin}: too long for {self.resources[kind].name}, which sees only "
                    f"its start (rows like it: {len(long):,}). Split long rows into sentences."
                )

    def compute(self, rows: Sequence[Segment], groups: Sequence[Group]) -> dict[Group, Measured]:
        results = {}
        for group in groups:
            if group.family == "softmax":
                translator = self.translator if self.force_p_step else None
                results[group] = p_step(rows, translator, self.use_log_probs)
            elif group.family == "ds" and self.corpus:
                results[group] = self.corpus.measure(group, rows, self.settings.count_copies)
        if dropped := [group for group in groups if group.family == "mc"]:
            from qe.features.mc_dropout import mc_dropout

            results |= mc_dropout(rows, dropped, self.translator, self.settings)
        if masked := [group for group in groups if group.variant]:
            results |= self._with_masks(rows, masked)
        return results

    def _with_masks(
        self, rows: Sequence[Segment], groups: Sequence[Group]
    ) -> dict[Group, Measured]:
        """Families IV and V, which share each variant's pass through the masked LM."""
        from qe.features.masked_lm import add_noise, confidence

        variants = dict.fromkeys(group.variant for group in groups)
        noise = {v: add_noise(rows, v, self.filler, self.settings) for v in variants}
        results = {g: confidence(g, noise[g.variant]) for g in groups if g.family == "mlm"}
        if translated := [group for group in groups if group.family == "noise"]:
            from qe.features.noised_source import noised_source

            results |= noised_source(rows, translated, noise, self.translator)
        return results

    @cached_property
    def hardware(self) -> tuple["torch.device", "torch.dtype"]:
        from qe.networks.hardware import choose_device, choose_precision

        device = choose_device(self.device)
        return device, choose_precision(device, self.precision)

    @cached_property
    def translator(self) -> "Translator":
        from qe.features.model_files import model_folder
        from qe.features.translator import Translator

        folder = model_folder(self.resources["nmt"], allow_pickle=self.allow_pickle)
        return Translator(folder, self.settings, *self.hardware)

    @cached_property
    def filler(self) -> "MaskFiller":
        from qe.features.mask_filler import MaskFiller
        from qe.features.model_files import model_folder
        from qe.networks.pretrained import Pretrained

        folder = model_folder(self.resources["mlm"], allow_pickle=self.allow_pickle)
        return MaskFiller(Pretrained(str(folder), None), *self.hardware)
