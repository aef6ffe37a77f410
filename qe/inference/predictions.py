"""From a network's outputs to estimates: the one path for scoring, validation and testing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qe.data.estimates import Estimate, Gap, Tag, Word
from qe.data.flags import flags_of, is_untranslated
from qe.data.segments import SENTENCE_OUTPUTS, TAG_OUTPUTS, Segment
from qe.inference.calibration import Calibration, Scale
from qe.networks.network import Outputs


class Prediction(NamedTuple):
    """One segment's outputs on the labels' scale, before thresholds turn `p_bad` into tags."""

    values: Mapping[str, Sequence[float]]
    """By output: a single number, or `p_bad` for each word or gap."""
    long: bool = False


def decode(outputs: Outputs, segments: Sequence[Segment], scale: Scale) -> list[Prediction]:
    """Split a batch's outputs by segment. A missing translation gets the worst of everything."""
    columns: dict[str, list[list[float]]] = {}
    if outputs.score is not None:
        scores = outputs.score.float() * scale.deviation + scale.mean
        columns["score"] = scores.clamp(scale.low, scale.high)[:, None].tolist()
    if outputs.hter is not None:
        columns["hter"] = outputs.hter.float()[:, None].tolist()
    for name in TAG_OUTPUTS:
        if (logits := getattr(outputs, name)) is not None:
            parts = logits.float().sigmoid().cpu().split([s.count(name) for s in segments])
            columns[name] = [part.tolist() for part in parts]
    predictions = []
    for number, segment in enumerate(segments):
        values = {name: column[number] for name, column in columns.items()}
        if is_untranslated(segment):
            values = {k: [scale.low if k == "score" else 1.0] * len(v) for k, v in values.items()}
        predictions.append(Prediction(values, bool(outputs.long) and outputs.long[number]))
    return predictions


def to_estimate(
    segment: Segment, prediction: Prediction, calibration: Calibration, signature: str = ""
) -> Estimate:
    fields: dict[str, Any] = {}
    for name, values in prediction.values.items():
        if name in SENTENCE_OUTPUTS:
            fields[name] = float(f"{values[0]:.6g}")
            continue
        threshold = calibration.thresholds.get(name, 0.5)
        tagged = [(p_bad, _tag(p_bad, threshold)) for p_bad in (round(p, 4) for p in values)]
        if name == "gaps":
            fields[name] = tuple(Gap(position, *gap) for position, gap in enumerate(tagged))
        else:
            text = segment.translation if name == "words" else segment.source
            fields[name] = tuple(
                Word(text[start:end], start, end, *word)
                for (start, end), word in zip(getattr(segment, name), tagged, strict=True)
            )
    if calibration.hter_from_tags:
        bad = [word.tag == "BAD" for word in fields["words"]]
        fields["hter"] = round(sum(bad) / len(bad), 6) if bad else float(is_untranslated(segment))
    return Estimate(
        segment,
        flags=(*flags_of(segment), *["long"] * prediction.long),
        signature=signature,
        **fields,
    )


def _tag(p_bad: float, threshold: float) -> Tag:
    return "BAD" if p_bad >= threshold else "OK"
