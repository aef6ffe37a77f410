import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe.data import rewrites
from qe.data.augmentation import KINDS
from qe.data.segments import Segment
from qe.data.words import word_texts

ROW = Segment("In 1969, Anna bought 3 boats.", "1969 kaufte Anna 3 Boote.", pair="en-de", hter=0.0)
OTHERS = [
    Segment("It was Peter.", "Es war Peter.", pair="en-de"),
    Segment("Good night.", "晚安。", pair="en-zh"),
]


def made(rewrite, row=ROW):
    return [rewrite(row, OTHERS, random.Random(seed)) for seed in range(30)]


def bad_words(row):
    words = word_texts(row.translation, row.words)
    return " ".join(word for word, bad in zip(words, row.tags, strict=True) if bad)


@pytest.mark.parametrize(
    ("rewrite", "expected"),
    [
        (rewrites.name_changed, {"1969 kaufte Peter 3 Boote.": "Peter"}),
        (rewrites.another_sentence, {"Es war Peter.": "Es war Peter ."}),
        (rewrites.half_missing, {"3 Boote.": "", "1969 kaufte Anna": "", "1969 kaufte.": ""}),
        (
            rewrites.sentence_added,
            {
                "1969 kaufte Anna 3 Boote. Es war Peter.": "Es war Peter .",
                "Es war Peter. 1969 kaufte Anna 3 Boote.": "Es war Peter .",
            },
        ),
    ],
)
def test_the_new_text_and_its_bad_words(rewrite, expected):
    found = {row.translation: bad_words(row) for row in made(rewrite)}
    assert expected.items() <= found.items()


def test_a_changed_number_is_none_of_the_sources_in_any_script():
    row = Segment("१९६९ मा", "in 1969", pair="ne-en")
    changed = {bad_words(new) for new in made(rewrites.number_changed, row) if new}
    assert len(changed) > 10
    assert all(number.isdigit() and number != "1969" for number in changed)


def test_a_count_is_reworded_but_not_a_year():
    row = Segment("s", "1969 sah sie 3 Boote und 12000 Fische.", pair="en-de")
    assert {new.translation for new in made(rewrites.number_reworded, row)} == {
        "1969 sah sie drei Boote und 12000 Fische.",
        "1969 sah sie 3 Boote und 12.000 Fische.",
    }


@pytest.mark.parametrize(
    ("translation", "pair"),
    [
        ("The 9/11 report cost $8 million on 3 May at 5 pm.", "ro-en"),
        ("7 Caroline Garcia und Baker # 8 spielten.", "en-de"),
        ("他于 5 月 3 日致函。", "en-zh"),
    ],
)
def test_dates_prices_and_labels_are_never_spelt_out(translation, pair):
    assert set(made(rewrites.number_reworded, Segment("s", translation, pair=pair))) == {None}


def test_a_count_changes_on_both_sides_each_in_its_own_script():
    row = Segment("१९६९ मा २५ जना", "In 1969, some 25 people", pair="ne-en")
    found = {(new.source, new.translation) for new in made(rewrites.recounted, row)}
    assert ("१९६९ मा ७ जना", "In 1969, some 7 people") in found
    assert all(int(source.split()[2]) == int(text.split()[3]) <= 12 for source, text in found)


def test_the_wrong_language_is_never_the_target():
    found = {row.translation for row in made(rewrites.wrong_language)}
    assert found == {"It was Peter.", "Good night.", "晚安。"}


@given(
    st.lists(
        st.sampled_from(["Anna", "7", "12,000", '"ja"', "·", "猫", "-", "a.", "é"]), max_size=9
    ),
    st.sampled_from(["en-de", "de-en", "en-zh", None]),
    st.randoms(use_true_random=True),
)
def test_every_word_and_gap_of_a_rewritten_row_has_one_tag(words, pair, rng):
    text = " ".join(words)
    row = Segment(f"so it is 7 {text}", text, pair=pair, hter=0.2, post_edit=f"{text} !")
    for kind in KINDS:
        if (new := kind.rewrite(row, OTHERS, rng)) and new.tags is not None:
            assert "".join(word_texts(new.translation, new.words)) == "".join(
                new.translation.split()
            )
            assert len(new.tags) == len(new.words)
            assert new.gap_tags is None or len(new.gap_tags) == len(new.words) + 1
