from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import qe
from tests import toy


@pytest.fixture(scope="module")
def model(toy_model):
    return qe.load(toy_model, precision="fp32")


def test_the_bad_word_is_tagged_at_its_offsets(model):
    good, bad = model.score(["the cat eats"] * 2, ["die Katze frisst", " die  zang frisst"])
    assert good.score > bad.score + 15
    assert good.hter < bad.hter
    assert [(w.text, w.start, w.end, w.tag) for w in bad.words] == [
        ("die", 1, 4, "OK"),
        ("zang", 6, 10, "BAD"),
        ("frisst", 11, 17, "OK"),
    ]
    assert [gap.position for gap in bad.gaps if gap.tag == "BAD"] == [2]


def test_a_row_scores_the_same_alone_and_in_any_company(model):
    pairs = [(row["source"], row["translation"]) for row in toy.rows(30, seed=9)]
    pairs += [pairs[0], ("cat " * 200, "Katze " * 200), ("", "")]
    together = model.score(*zip(*pairs, strict=True))
    backwards = model.score(*zip(*pairs[::-1], strict=True))[::-1]
    for (source, translation), *others in zip(pairs, together, backwards, strict=True):
        (alone,) = model.score([source], [translation])
        for other in others:
            assert (other.source, other.translation) == (source, translation)
            assert other.score == pytest.approx(alone.score, abs=1e-3)
            p_bad = [word.p_bad for word in alone.words]
            assert [word.p_bad for word in other.words] == pytest.approx(p_bad, abs=2e-4)


def test_many_batches_keep_their_order_and_leave_torch_its_threads(model, threads):
    pairs = [(row["source"], row["translation"]) for row in toy.rows(600, seed=3)]
    together = model.score(*zip(*pairs, strict=True))
    for (source, translation), estimate in list(zip(pairs, together, strict=True))[::40]:
        (alone,) = model.score([source], [translation])
        assert estimate.score == pytest.approx(alone.score, abs=1e-3)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == threads


@given(st.text(max_size=200), st.text(max_size=200), st.booleans())
def test_any_text_gets_a_tag_for_every_word(model, source, translation, pretokenized):
    (estimate,) = model.score([source], [translation], pretokenized=pretokenized)
    assert 0 <= estimate.score <= 100
    assert len(estimate.gaps) == len(estimate.words) + 1
    for text, words in ((translation, estimate.words), (source, estimate.source_words)):
        assert all(text[word.start : word.end] == word.text for word in words)
        assert "".join("".join(word.text for word in words).split()) == "".join(text.split())


def test_an_error_at_the_end_of_a_long_pair_counts(model):
    source, start = "the cat eats the bird " * 30, "die Katze frisst die Vogel " * 29
    good, bad = model.score(
        [source] * 2, [start + "die Katze frisst die Vogel", start + "zang " * 5]
    )
    assert bad.score < good.score
    assert (bad.flags, len(bad.words), bad.words[-1].tag) == (("long",), 150, "BAD")


def test_an_empty_translation_gets_the_worst_score(model):
    empty, nonsense = model.score(["the cat"] * 2, ["", "zang quux"])
    assert empty.score == 0 <= nonsense.score
    assert (empty.hter, empty.flags, empty.gaps[0].tag) == (1, ("empty_translation",), "BAD")


def test_copied_code_gets_the_best_score_but_not_with_words_round_it(model):
    code = ["https://example.org/a", "a@example.org", "x = get_name(id) + 1;", "/usr/bin", "C:\\a"]
    words = ["see https://example.org/a", "file(s)", "and/or"]
    found = model.score(code + words, code + words)
    assert [e.source for e in found if (e.score, e.hter) == (100, 0)] == code


@pytest.mark.parametrize(
    ("sources", "translations", "message"),
    [
        ("one text", "ein Text", "must be a list"),
        (["a", "b"], ["c"], "2 sources and 1 translations"),
        (["a"], [float("nan")], r"translations\[0\] is nan"),
    ],
)
def test_wrong_arguments_are_named(model, sources, translations, message):
    with pytest.raises(qe.InputError, match=message):
        model.score(sources, translations)
