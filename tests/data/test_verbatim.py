import pytest

from qe.data.verbatim import verbatim_spans


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("in 1969 or 1996", "१९६९ मा", {"1969": "SHARED_NUMBER", "1996": "LONE_NUMBER"}),
        ("12,000.5 t", "12.000,5 t", {"12,000.5": "SHARED_NUMBER"}),
        ("am 03.05.2019", "on 5/3/2019", {"03.05.2019": "SHARED_NUMBER"}),
        ("in Zu\u0308rich, Bern", "ZÜRICHIS", {"Zu\u0308rich": "SHARED_NAME", "Bern": "LONE_NAME"}),
    ],
)
def test_what_the_other_side_has(text, other, expected):
    assert {text[a:b]: kind.name for (a, b), kind in verbatim_spans(text, other)} == expected
