"""From a network's outputs to estimates: the one path for scoring, validation and testing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qe.data.estimates import Estimate, Gap, Tag, Word
from qe.data.flags import flags_of, is_copied_code, is_untranslated
from qe.data.segments import SENTENCE_OUTPUTS, TAG_OUTPUTS, Segment
from qe.inference.calibration import Calibration
from qe.networks.network import Outputs


class Prediction(NamedTuple):
    """One segment's outputs on the labels' scale, before `p_bad` is calibrated and tagged."""

    values: Mapping[str, Sequence[float]]
    """By output: a single number, or `p_bad` for each word or gap. Also the score's `interval`."""
    long: bool = False


def decode(
    outputs: Outputs, segments: Sequence[Segment], calibration: Calibration
) -> list[Prediction]:
    """Split a batch's outputs by segment.

    Raters never saw a missing translation, which gets the worst of everything, or a copied URL,
    which gets the best.
    """
    columns: dict[str, list[list[float]]] = {}
    scale = calibration.score
    if outputs.score is not None:
        scores = outputs.score.float() * scale.deviation + scale.mean
        scores = scores.clamp(scale.low, scale.high).cpu()
        columns["score"] = scores[:, None].tolist()
        if calibration.intervals:
            vectors = outputs.vector.float().cpu().numpy()
            bounds = calibration.intervals.around(scores.numpy(), vectors)
            columns["interval"] = bounds.clip(scale.low, scale.high).astype("float32").tolist()
    if outputs.hter is not None:
        columns["hter"] = outputs.hter.float()[:, None].tolist()
    for name in TAG_OUTPUTS:
        if (logits := getattr(outputs, name)) is not None:
            parts = logits.float().sigmoid().cpu().split([s.count(name) for s in segments])
            columns[name] = [part.tolist() for part in parts]
    predictions = []
    for number, segment in enumerate(segments):
        values = {name: column[number] for name, column in columns.items()}
        if (is_empty := is_untranslated(segment)) or is_copied_code(segment):
            score, share = (scale.low, 1.0) if is_empty else (scale.high, 0.0)
            values = {
                name: [score if name in ("score", "interval") else share] * len(old)
                for name, old in values.items()
            }
        predictions.append(Prediction(values, bool(outputs.long) and outputs.long[number]))
    return predictions


def to_estimate(
    segment: Segment, prediction: Prediction, calibration: Calibration, signature: str = ""
) -> Estimate:
    fields: dict[str, Any] = {}
    for name, values in prediction.values.items():
        if name not in TAG_OUTPUTS:
            numbers = tuple(float(f"{value:.6g}") for value in values)
            fields[name] = numbers[0] if name in SENTENCE_OUTPUTS else numbers
            continue
        threshold = calibration.thresholds.get(name, 0.5)
        tagged = [(p_bad, _tag(p_bad, threshold)) for p_bad in calibration.p_bad(name, values)]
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
