"""All 24 groups on en-de, against the obvious implementation that the tests compare with.

From the repository's root: python -m benchmarks.features_speed [ROWS SLOW_ROWS]
"""

import itertools
import statistics
import sys
import time

from qe.data.reader import Data
from qe.features.extractor import BLOCK_ROWS, Extractor
from qe.features.groups import GROUPS
from qe.features.meteor import terms
from qe.features.model_files import identify
from qe.features.settings import DEFAULT_MLM, Settings
from qe.features.training_data import Corpus
from tests.features import obvious

NMT, PREFIX, CORPUS = "google-t5/t5-small", "translate English to German: ", "mlqe-pe:en-de:test"


def main(count: int = BLOCK_ROWS, slow_count: int = 3) -> None:
    settings = Settings(nmt_prefix=PREFIX)
    rows = list(itertools.islice(Data("mlqe-pe:en-de:dev"), count))
    groups = list(GROUPS.values())
    models = {"nmt": identify(NMT), "mlm": identify(DEFAULT_MLM)}
    extractor = Extractor(
        settings, models, Corpus(Data(CORPUS)), use_log_probs=False, force_p_step=True
    )
    extractor.prepare(groups, rows)
    start = time.perf_counter()
    results = extractor.compute(rows, groups)
    fast = (time.perf_counter() - start) / len(rows)

    # Rows at even steps through the order of length stand for the block.
    lengths = [len(row.source) + len(row.translation) for row in rows]
    order = sorted(range(len(rows)), key=lengths.__getitem__)
    sample = [order[(2 * part + 1) * len(rows) // (2 * slow_count)] for part in range(slow_count)]
    nmt, mlm = obvious.Nmt(NMT, PREFIX), obvious.Mlm(DEFAULT_MLM)
    corpus = [(terms(row.source), terms(row.translation)) for row in Data(CORPUS)]
    start = time.perf_counter()
    expected = {
        at: obvious.all_features(rows[at].source, rows[at].translation, nmt, mlm, corpus, settings)
        for at in sample
    }
    slow = (time.perf_counter() - start) / len(sample)

    print(f"qe, {extractor.hardware[1]}: {fast:.2f} s a row on {len(rows)} rows", end=" ")
    print(f"of {statistics.fmean(lengths):.0f} characters")
    print(f"obvious: {slow:.1f} s a row on {len(sample)} rows", end=" ")
    print(f"of {statistics.fmean(lengths[at] for at in sample):.0f} characters")
    print(f"ratio: {slow / fast:.1f}\n\ngroup, seconds a row alone, largest difference in column 1")
    for group in groups:
        values, seconds = results[group]
        difference = max(abs(values[at][0] - expected[at][group.columns[0]]) for at in sample)
        print(f"{group.name:26}{seconds / len(rows):7.3f}{difference:8.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
