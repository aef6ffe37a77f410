"""Where the translating model's tokens lie in its translation."""

import html

from qe.data.segments import Segment
from qe.data.words import Span, align_words
from qe.errors import InputError


def located_log_probs(segment: Segment) -> list[tuple[Span, float]]:
    """Each piece's span and log-probability. One more value, for the sentence's end, is left out.

    Pieces may be SentencePiece's or BPE's, with Moses's escapes. Those that detokenising removed
    have no span, and are left out too.
    """
    pieces, log_probs = (segment.pieces or "").split(), segment.log_probs or ()
    if len(log_probs) - len(pieces) not in (0, 1) or (segment.translation.strip() and not pieces):
        raise InputError(
            f"{segment.origin}: {len(pieces)} pieces and {len(log_probs)} log_probs. This model "
            "needs the translating model's tokens in a pieces column, and a value for each."
        )
    plain = [html.unescape(p.replace("@-@", "-").removesuffix("@@").strip("▁")) for p in pieces]
    spans = align_words(segment.translation, plain)
    return [(span, value) for span, value in zip(spans, log_probs, strict=False) if span]
