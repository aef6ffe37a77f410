"""How often labels derived from MLQE-PE's post-edits equal its gold labels, on each dev set."""

from dataclasses import replace

from qe.data.labels import label_from_post_edit
from qe.data.mlqe_pe import PAIRS
from qe.data.reader import Data

for pair in PAIRS:
    rows = equal_hter = tags = equal_tags = 0
    for gold in Data(f"mlqe-pe:{pair}:dev"):
        if gold.tags is None or gold.gap_tags is None:
            continue
        found = label_from_post_edit(replace(gold, hter=None, tags=None, gap_tags=None))
        rows += 1
        equal_hter += abs(found.hter - gold.hter) < 1e-6
        compared = list(zip(found.tags + found.gap_tags, gold.tags + gold.gap_tags, strict=True))
        tags += len(compared)
        equal_tags += sum(ours == theirs for ours, theirs in compared)
    print(f"{pair}: HTER equal on {equal_hter / rows:.2%} of rows, {equal_tags / tags:.2%} of tags")
