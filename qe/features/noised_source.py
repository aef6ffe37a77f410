"""Family IV: the translating model on noised sources (section 3.4)."""

from collections.abc import Mapping, Sequence

from qe.data.segments import Segment
from qe.features.groups import Group
from qe.features.masked_lm import Noised
from qe.features.stability import measure, request
from qe.features.statistics import Measured
from qe.features.translator import Probe, Translator


def noised_source(
    rows: Sequence[Segment],
    groups: Sequence[Group],
    noise: Mapping[str, Noised],
    translator: Translator,
) -> dict[Group, Measured]:
    """The masked LM often restores a source or repeats itself: each text is translated once."""
    probes: dict[tuple[str, str], Probe] = {}
    samples: dict[str, list[list[Probe]]] = {}
    for variant in dict.fromkeys(group.variant for group in groups):
        asking = [group for group in groups if group.variant == variant]
        samples[variant] = []
        for row, sources in zip(rows, noise[variant].sources, strict=True):
            pairs = [(source, row.translation) for source in sources]
            own = [request(probes.setdefault(pair, Probe(*pair)), asking) for pair in pairs]
            samples[variant].append(own)
    translator.run(list(probes.values()))
    results = {}
    for group in groups:
        values, seconds = measure(group, rows, samples[group.variant])
        results[group] = Measured(values, seconds + noise[group.variant].seconds)
    return results
