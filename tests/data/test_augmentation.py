import pytest

from qe.data.augmentation import rescale, rewritten
from qe.data.segments import Segment


def test_each_pair_is_mapped_onto_its_own_raw_scale():
    labels = [("a", -1, 20), ("a", 1, 40), ("b", -1, 70), ("b", 0, 80), ("b", 1, 90)]
    rows = [Segment("s", "t", pair=p, score=z, extras={"raw": raw}) for p, z, raw in labels]
    assert [row.score for row in rescale(rows, "raw")] == pytest.approx([20, 40, 70, 80, 90])


def rows_of(source, translation, count=40):
    return [
        Segment(source.format(n), translation.format(n), pair="en-de", score=50 + n, hter=0.0)
        for n in range(count)
    ]


def test_only_prose_is_copied_as_an_error():
    prose = rows_of("The cat sat on the old mat for {} days", "t{}")
    names = rows_of("Jane Doe, Vol. {}", "Jane Doe, Vol. {}!")
    copies = [row for row in rewritten(prose + names, 3.0) if row.translation == row.source]
    labels = {(row.source.startswith("The cat"), row.hter, row.score > 80) for row in copies}
    assert labels == {(True, 1.0, False), (False, 0.0, True)}


def test_ruined_rows_score_below_the_good_rows_that_they_came_from():
    rows = rows_of("We saw big ships in 19{:02}.", "Wir sahen 19{:02} große Schiffe an der Küste.")
    before = {row.source: row.score for row in rows}
    new = rewritten(rows, 2.0)
    assert new == rewritten(rows, 2.0)
    new = [row for row in new if row.source in before]  # Code is no row's source.
    assert min(before[row.source] for row in new) == 70  # The better half.
    for row in new:
        is_ruined = any(row.tags or ()) or any(row.gap_tags or ())
        assert row.score <= before[row.source] - 9 if is_ruined else row.score == before[row.source]
