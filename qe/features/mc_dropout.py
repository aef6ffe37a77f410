"""Family II: the translating model under Monte Carlo dropout (section 3.2)."""

from collections.abc import Sequence

from qe.data.segments import Segment
from qe.features.batches import seed_from
from qe.features.groups import Group
from qe.features.settings import Settings
from qe.features.stability import measure, request
from qe.features.statistics import Measured
from qe.features.translator import Probe, Translator


def mc_dropout(
    rows: Sequence[Segment], groups: Sequence[Group], translator: Translator, settings: Settings
) -> dict[Group, Measured]:
    """Masks depend on how rows are batched, so the block of rows is what is seeded."""
    samples = [
        [request(Probe(row.source, row.translation), groups) for _ in range(settings.samples)]
        for row in rows
    ]
    seed = seed_from(settings.seed, [(row.source, row.translation) for row in rows])
    translator.run([probe for probes in samples for probe in probes], seed)
    return {group: measure(group, rows, samples) for group in groups}
