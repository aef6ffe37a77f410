import pytest
from hypothesis import given
from hypothesis import strategies as st

from qe.data.flags import flags_of
from qe.data.segments import Segment
from qe.data.words import locate_words, split_at_spaces, split_words, word_texts


def words(text):
    return [text[start:end] for start, end in split_words(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Der Hund schläft.", ["Der", "Hund", "schläft", "."]),
        ('"Don\'t e-mail 3.14,\u00a0ok?"', ['"', "Don't", "e-mail", "3.14", ",", "ok", "?", '"']),
        ("{0}{name} %s %1$d 5%s", ["{0}", "{name}", "%s", "%1$d", "5", "%", "s"]),
        ('<g id="1">x</g> a < b', ['<g id="1">', "x", "</g>", "a", "<", "b"]),
        ("我喜欢北京。", ["我", "喜欢", "北京", "。"]),
        ("සයිප්\u200dරස් e\u0301te\u0301", ["සයිප්\u200dරස්", "e\u0301te\u0301"]),
        ("ok👨\u200d👩\u200d👧🇩🇪", ["ok", "👨\u200d👩\u200d👧", "🇩🇪"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "text", ["わたしはまいにちコーヒーをのみます", "ฉันชอบกินข้าวผัดมากเลย", "ខ្ញុំស្រឡាញ់អ្នកណាស់"]
)
def test_scripts_without_spaces_get_short_units(text):
    assert len(words(text)) >= 4


@given(st.text() | st.text("a1 .'<>/g=\"{}%s\u200d\u0301\x1c我のーกเា👩"))
@pytest.mark.parametrize("split", [split_words, split_at_spaces])
def test_every_visible_character_is_in_one_word_which_can_be_found_again(split, text):
    spans = split(text)
    assert "".join(word_texts(text, spans)) == "".join(text.split())
    assert locate_words(text, word_texts(text, spans)) == spans


def test_words_are_located_though_the_tokeniser_dropped_a_joiner():
    assert locate_words("ab\u200dcd, ef", ["abcd", ",", "ef"]) == ((0, 5), (5, 6), (7, 9))


@pytest.mark.parametrize(
    ("source", "translation", "flags"),
    [
        ("Hello {0} %s", "%s Hallo {0}", []),
        ("Hello {0}", "Hallo", ["placeholder_mismatch"]),
        ("Hello", "Hallo {name}", ["placeholder_mismatch"]),
        ('<g id="1">a</g>', '<g id="2">b</g>', ["placeholder_mismatch"]),
        ("100% sure", "100 % sicher", []),
        ("café au lait", " cafe\u0301 au\u00a0lait", ["copied_source"]),
        ("Hello", " \u200b", ["empty_translation"]),
        ("", "", ["empty_source", "empty_translation"]),
    ],
)
def test_flags(source, translation, flags):
    assert flags_of(Segment(source, translation)) == flags
