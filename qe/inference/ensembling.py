"""Fitting an ensemble on rows that its members were not trained on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from qe.data.feature_tables import FeatureTables, differences
from qe.data.segments import SENTENCE_OUTPUTS, TAG_OUTPUTS, Segment
from qe.errors import InputError
from qe.evaluation.thresholds import best_threshold
from qe.inference.calibration import Calibration, Scale
from qe.inference.ensemble import Ensemble, Member, feature_columns
from qe.inference.folder import save_model
from qe.inference.ridge import fit_ridge
from qe.inference.scorer import Scorer


def fit_ensemble(
    members: Sequence[Member],
    method: str,
    segments: Sequence[Segment],
    output: Path,
    *,
    tables: FeatureTables | None,
    device: torch.device,
    precision: str,
    trust_paths: bool,
) -> None:
    outputs = _outputs(members, method, segments)
    primaries = [member.calibration.primary for member in members]
    calibration = Calibration(
        primary=next(name for name in (*primaries, *outputs) if name in outputs),
        features=dict.fromkeys(feature_columns(members), Scale()),  # Members normalise their own.
        provenance=_provenance(members),
        hter_from_tags=method == "vote" and "words" in outputs,
    )
    ensemble = Ensemble(outputs, members, method)
    scorer = Scorer(ensemble, calibration, device, precision, trust_paths=trust_paths)
    if method == "vote":
        predictions = scorer.predict(segments, tables)
        shares = {name: [p.values[name] for p in predictions] for name in outputs}
        thresholds = {name: best_threshold(name, segments, shares[name]) or 0.5 for name in outputs}
        calibration = replace(calibration, thresholds=thresholds)
    else:
        labels = {name: np.array([getattr(s, name) for s in segments], float) for name in outputs}
        if "score" in labels:
            scale = Scale.of([s.score for s in segments if s.score is not None])
            calibration = replace(calibration, score=scale)
            labels["score"] = (labels["score"] - scale.mean) / scale.deviation
        inputs = scorer.vectors(segments, tables).double().numpy()
        lines = [fit_ridge(inputs[~np.isnan(y)], y[~np.isnan(y)]) for y in labels.values()]
        ensemble.weight = torch.tensor(np.column_stack([line.weights for line in lines])).float()
        ensemble.bias = torch.tensor([line.bias for line in lines])
    save_model(output, ensemble, calibration)


def _outputs(members: Sequence[Member], method: str, segments: Sequence[Segment]) -> list[str]:
    for member in members:
        usable = {"neural": member.outputs, "result": SENTENCE_OUTPUTS, "vote": TAG_OUTPUTS}[method]
        if not set(usable) & set(member.outputs):
            raise InputError(
                f"{member.folder} predicts nothing that --method {method} can use. Leave it out."
            )
    if method == "vote":
        return [name for name in TAG_OUTPUTS if any(name in m.outputs for m in members)]
    varied = [n for n in SENTENCE_OUTPUTS if len({getattr(s, n) for s in segments} - {None}) > 2]
    if not varied:
        raise InputError("--data has too few scores or HTER labels to fit on. Give a dev set.")
    return varied


def _provenance(members: Sequence[Member]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for member in members:
        for group, made in member.calibration.provenance.items():
            if difference := differences(found.setdefault(group, made), made):
                raise InputError(
                    f"The members' {group} features were not made alike: {difference}."
                )
    return found
