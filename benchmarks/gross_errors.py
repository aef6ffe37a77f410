"""How a model's score moves when good translations of MLQE-PE's dev sets are ruined or reworded.

python -m benchmarks.gross_errors MODEL [ROWS_PER_KIND]
"""

import itertools
import random
import statistics
import sys
from collections.abc import Sequence

import qe
from qe.data.augmentation import KINDS
from qe.data.estimates import Estimate
from qe.data.reader import Data, ReadOptions
from qe.data.segments import Segment

GOOD = 70  # From here, the raters' guidelines say that the meaning is closely preserved.
DROP = 5


def faithful_in_wrong_language(
    row: Segment, others: Sequence[Segment], rng: random.Random
) -> Segment | None:
    """Some English sources are translated into both German and Chinese."""
    other = next((o for o in others if o.source == row.source and o.pair != row.pair), None)
    return other and Segment(row.source, other.translation)


def newly_tagged(before: Estimate, after: Estimate) -> bool:
    """Whether most of the new wrong words are tagged; or, if words were lost, the gap."""
    ruined = after.segment
    pairs = zip(ruined.tags or (), after.words or (), strict=False)
    if len(ruined.words) < len(before.segment.words) and not all(ruined.tags or ()):
        pairs = zip(ruined.gap_tags or (), after.gaps or (), strict=False)
    tags = [part.tag == "BAD" for wrong, part in pairs if wrong]
    return 2 * sum(tags) > len(tags)


def main(name: str, count: int) -> None:
    model = qe.load(name)
    dev = list(Data(["mlqe-pe:all:dev"], ReadOptions()))
    # As users would give them: without the labels that the rewrites would carry over.
    good = [
        Segment(s.source, s.translation, pair=s.pair, hter=s.hter, post_edit=s.post_edit)
        for s in dev
        if s.extras["raw_score"] >= GOOD
    ]
    rng = random.Random(1)
    rng.shuffle(good)
    scored: dict[Segment, Estimate] = {}
    print(f"{model.signature}\nkind\trows\tlose {DROP}\tmean change\ttagged")
    kinds = [kind.rewrite for kind in KINDS] + [faithful_in_wrong_language]
    for rewrite in kinds:
        others = dev if rewrite is faithful_in_wrong_language else good
        made = ((row, rewrite(row, others, rng)) for row in good)
        cases = list(itertools.islice(((a, b) for a, b in made if b), count))
        new = list({row for case in cases for row in case} - scored.keys())
        scored.update(zip(new, model.stream(new), strict=True))
        found = [(scored[before], scored[after]) for before, after in cases]
        changes = [after.score - before.score for before, after in found]
        lose = statistics.mean(change <= -DROP for change in changes)
        tagged = statistics.mean(newly_tagged(*case) for case in found)
        print(
            f"{rewrite.__name__}\t{len(cases)}\t{lose:.1%}\t{statistics.mean(changes):+.1f}\t"
            + (
                f"{tagged:.0%}"
                if any(any(b.tags or ()) or any(b.gap_tags or ()) for _, b in cases)
                else ""
            ),
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 200)
