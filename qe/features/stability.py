"""What families II and IV measure: how a translation holds up when something is disturbed."""

import itertools
import statistics
from collections.abc import Collection, Sequence

from qe.data.segments import Segment
from qe.features.groups import Group
from qe.features.meteor import meteor, terms
from qe.features.statistics import Measured, summarise
from qe.features.translator import Probe


def request(probe: Probe, groups: Collection[Group]) -> Probe:
    """Ask of a probe what these groups need, besides what others have asked."""
    probe.force |= any(group.measure == "p_step" for group in groups)
    probe.decode |= any(group.measure != "p_step" for group in groups)
    return probe


def measure(group: Group, rows: Sequence[Segment], samples: Sequence[Sequence[Probe]]) -> Measured:
    """Equations 5 to 7 on samples under dropout, and 10 to 12 on samples of noised sources."""
    values = []
    for row, probes in zip(rows, samples, strict=True):
        if group.measure == "p_step":
            found = [statistics.fmean(probe.log_probs) for probe in probes]
        elif group.measure == "sim":
            found = [meteor(terms(row.translation), terms(probe.output)) for probe in probes]
        else:  # Meteor is not symmetric, so each pair counts in both orders.
            outputs = [terms(probe.output) for probe in probes]
            found = list(itertools.starmap(meteor, itertools.permutations(outputs, 2)))
        values.append(summarise(found))
    step = "force" if group.measure == "p_step" else "decode"
    distinct = {id(probe): probe for probes in samples for probe in probes}.values()
    return Measured(
        values, sum(probe.seconds["encode"] + probe.seconds[step] for probe in distinct)
    )
