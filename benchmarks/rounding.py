"""How much the ready model's scores move with a row's neighbours, and with the precision."""

import qe
from qe.data.reader import Data

rows = list(Data("mlqe-pe:all:dev"))[::70]
scores = {}
for precision in ("fp32", "bf16"):
    model = qe.load(precision=precision)
    scores[precision, "together"] = [estimate.score for estimate in model.stream(rows)]
    scores[precision, "alone"] = [next(model.stream([row])).score for row in rows]

for first, second in [
    (("fp32", "together"), ("fp32", "alone")),
    (("bf16", "together"), ("bf16", "alone")),
    (("fp32", "together"), ("bf16", "together")),
]:
    differences = [abs(a - b) for a, b in zip(scores[first], scores[second], strict=True)]
    mean = sum(differences) / len(rows)
    print(f"{first} against {second}: mean {mean:.4f}, most {max(differences):.4f}")
