"""The 24 groups of features: their names, their columns and what each one needs."""

from collections.abc import Sequence
from typing import NamedTuple

from qe.errors import InputError

FAMILIES = ("softmax", "mc", "ds", "noise", "mlm")
NUMERALS = dict(zip(("I", "II", "III", "IV", "V"), FAMILIES, strict=True))
"""The paper's number for each family."""

VARIANTS = ("simple", "simple_y", "pe", "pe_y")
"""How a source is noised: a token at a time or by Algorithm 1; `_y` shows the translation too."""

GRAM_SIZES = (1, 2, 3, 4, 5)
NEIGHBOR_COUNTS = (1, 3, 5, 10, 30)

_NEEDS = {
    "softmax": (),
    "mc": ("nmt",),
    "ds": ("corpus",),
    "noise": ("nmt", "mlm"),
    "mlm": ("mlm",),
}


class Group(NamedTuple):
    name: str
    family: str
    measure: str
    """The name less its family and variant, such as `sim_inner`."""
    variant: str = ""
    statistics: tuple[str, ...] = ("mean", "std", "combo")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.name}.{statistic}" for statistic in self.statistics)

    @property
    def needs(self) -> tuple[str, ...]:
        """Which of `nmt`, `mlm` and `corpus` it can't do without."""
        return _NEEDS[self.family]


_NMT_MEASURES = ("sim", "sim_inner", "p_step")
_ALL = (
    Group("p_step", "softmax", "p_step"),
    *(Group(f"mc_{measure}", "mc", measure) for measure in _NMT_MEASURES),
    Group("ds_gram", "ds", "gram", statistics=tuple(map(str, GRAM_SIZES))),
    Group(
        "ds_neighbors",
        "ds",
        "neighbors",
        statistics=tuple(f"{side}{count}" for side in "xy" for count in NEIGHBOR_COUNTS),
    ),
    *(Group(f"noise_{m}_{v}", "noise", m, v) for m in _NMT_MEASURES for v in VARIANTS),
    *(Group(f"mlm_p_mask_{variant}", "mlm", "p_mask", variant) for variant in VARIANTS),
    Group("mlm_fp_mask", "mlm", "fp_mask", "simple"),
    Group("mlm_fp_mask_y", "mlm", "fp_mask", "simple_y"),
)
GROUPS = {group.name: group for group in _ALL}
"""In the paper's order."""


def choose_groups(names: Sequence[str]) -> list[Group]:
    """The groups that some groups, families or `all` stand for, in the paper's order."""
    parts = (part.strip() for name in names for part in name.split(","))
    wanted = {NUMERALS.get(part, part) for part in parts if part}
    if not wanted or wanted - {"all", *FAMILIES, *GROUPS}:
        raise InputError(
            f"--groups: {' '.join(names)!r} holds a name that is no group or family. Choose all; "
            f"a family: {', '.join(FAMILIES)}; or a group: {', '.join(GROUPS)}."
        )
    return [group for group in _ALL if wanted & {"all", group.family, group.name}]
