"""Families I, III and V on MLQE-PE's test20, beside Table 6 of Wang et al. (2021).

The QE training set stands in for the translating model's corpus, which is not at hand. The paper
gives absolute values. From the repository's root: python -m benchmarks.features_table6 [OPTIONS],
where the options are passed to `qe features`.
"""

import statistics
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from qe.cli import main
from qe.data.feature_tables import FeatureTables
from qe.data.reader import Data
from qe.features.groups import GROUPS

P_STEP_MEAN = {
    "si-en": 0.4437,
    "ne-en": 0.5315,
    "et-en": 0.4870,
    "ro-en": 0.6481,
    "en-de": 0.2061,
    "en-zh": 0.2583,
}
ET_EN = {
    "p_step": (0.4870, 0.4712, 0.0493),
    "ds_gram": (0.4201, 0.3605, 0.2746, 0.1954, 0.1019),
    "ds_neighbors": (
        0.1723,
        0.1681,
        0.1608,
        0.1431,
        0.1049,
        0.1006,
        0.1222,
        0.1098,
        0.1060,
        0.1089,
    ),
    "mlm_p_mask_simple": (0.3332, 0.2797, 0.2659),
    "mlm_p_mask_simple_y": (0.3619, 0.3210, 0.3866),
    "mlm_p_mask_pe": (0.3214, 0.0121, 0.2590),
    "mlm_p_mask_pe_y": (0.3816, 0.0598, 0.3087),
    "mlm_fp_mask": (0.3263, 0.2844, 0.2692),
    "mlm_fp_mask_y": (0.3211, 0.2405, 0.3714),
}


def compare(pair: str, published: Mapping[str, float], folder: Path) -> None:
    data, table = f"mlqe-pe:{pair}:test", str(folder / f"{pair}.parquet")
    groups = {column.partition(".")[0] for column in published}
    options = ["--groups", *groups, "--corpus", f"mlqe-pe:{pair}:train", *sys.argv[1:]]
    if main(["features", data, *options, "--output", table]):
        sys.exit(1)
    rows = list(FeatureTables([table]).attach(Data(data), list(published)))
    for at, (column, theirs) in enumerate(published.items()):
        ours = statistics.correlation([row.features[at] for row in rows], [r.score for r in rows])
        print(f"{pair} {column:28} {ours:7.4f}   paper {theirs:.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for pair, figure in P_STEP_MEAN.items():
            compare(pair, {"p_step.mean": figure}, Path(scratch))
        columns = (zip(GROUPS[name].columns, row, strict=True) for name, row in ET_EN.items())
        compare("et-en", dict(entry for group in columns for entry in group), Path(scratch))
