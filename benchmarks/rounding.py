"""How much a ready model's scores move with a row's neighbours, and with the precision.

python -m benchmarks.rounding MODEL [ROWS]
"""

import statistics
import sys

import numpy as np

import qe
from qe.data.reader import Data

ALONE = 50

dev = list(Data("mlqe-pe:all:dev"))
rows = dev[:: len(dev) // int(sys.argv[2] if sys.argv[2:] else 1000)]
scores = {}
for precision in ("fp32", "bf16"):
    model = qe.load(sys.argv[1], precision=precision)
    scores[precision] = together = np.array([estimate.score for estimate in model.stream(rows)])
    step = len(rows) // ALONE
    moved = abs(together[::step] - [next(model.stream([row])).score for row in rows[::step]])
    pearson = statistics.fmean(
        np.corrcoef(
            [[row.score, own] for row, own in zip(rows, together, strict=True) if row.pair == pair],
            rowvar=False,
        )[0, 1]
        for pair in {row.pair for row in rows}
    )
    print(
        f"{precision}: Pearson {pearson:.4f}; alone, {moved.mean():.4f}, at most {moved.max():.4f}"
    )
apart = abs(scores["fp32"] - scores["bf16"])
print(f"bf16 against fp32, {len(rows)} rows: {apart.mean():.3f}, at most {apart.max():.3f}")
