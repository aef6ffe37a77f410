import pytest

from qe.data.augmentation import rescale, ruined
from qe.data.segments import Segment


def test_each_pair_is_mapped_onto_its_own_raw_scale():
    labels = [("a", -1, 20), ("a", 1, 40), ("b", -1, 70), ("b", 0, 80), ("b", 1, 90)]
    rows = [Segment("s", "t", pair=p, score=z, extras={"raw": raw}) for p, z, raw in labels]
    assert [row.score for row in rescale(rows, "raw")] == pytest.approx([20, 40, 70, 80, 90])


def test_only_prose_is_copied_and_no_row_gets_its_own_translation():
    prose = [
        Segment(f"The cat sat on the old mat for {n} days", f"t{n}", score=50 + n)
        for n in range(40)
    ]
    names = [Segment(f"Jane Doe, Vol. {n}", f"n{n}", score=90) for n in range(40)]
    rows = ruined(prose + names, 1.0)
    copies = [row for row in rows if row.translation == row.source]
    assert copies
    assert all(row.source.startswith("The cat") for row in copies)
    assert not {(r.source, r.translation) for r in rows} & {
        (r.source, r.translation) for r in prose + names
    }
    assert {(row.score, row.hter, all(row.tags)) for row in rows} == {(50, 1.0, True)}
