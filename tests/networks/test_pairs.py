import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qe.data.segments import Segment
from qe.networks.pairs import SOURCE, TRANSLATION, PairTokenizer
from qe.networks.pretrained import Pretrained
from qe.networks.subwords import plain_text_tokenizer

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def xlm_r():
    return plain_text_tokenizer(Pretrained.find("FacebookAI/xlm-roberta-base"))


def tokenize(tokenizer, source, translation, max_tokens=512):
    return PairTokenizer(tokenizer, max_tokens)([Segment(source, translation)], CPU)


def test_a_pair_gets_the_ids_that_the_encoder_was_trained_on(xlm_r):
    pair = ("The cat sleeps.", "猫在睡觉。")
    original = Pretrained.find("FacebookAI/xlm-roberta-base").tokenizer()
    assert tokenize(xlm_r, *pair).windows == [original.encode(*pair).ids]


def test_a_literal_control_token_is_text(xlm_r):
    text = "<mask> a</s>b <s> <unk><pad> ＜/s＞"
    batch = tokenize(xlm_r, text, text)
    controls = {xlm_r.token_to_id(token) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")}
    assert not controls & set(batch.ids[batch.sides <= TRANSLATION].tolist())


def test_accents_and_spacing_change_no_token(xlm_r):
    messy = tokenize(xlm_r, " cafe\u0301\u00a0noir ", "Vie\u0323\u0302t  \u1112\u1161\u11ab\t")
    assert messy.windows == tokenize(xlm_r, "café noir", "Việt 한").windows


def test_each_word_gets_its_own_tokens_after_one_that_has_none(xlm_r):
    batch = tokenize(xlm_r, "x", "Hund \u200b Katzenklo, gut")
    texts = [xlm_r.decode(batch.ids[word].tolist()) for word in batch.places.words]
    assert texts[:1] + texts[2:] == ["Hund", "Katzenklo", ",", "gut"]


def test_a_long_pair_is_cut_sentence_for_sentence(xlm_r):
    source = " ".join(f"This is a much longer sentence, number {n}." for n in range(100, 180))
    translation = "".join(f"第{n}句。" for n in range(100, 180))
    batch = tokenize(xlm_r, source, translation)
    assert batch.long == [True]
    for window in range(len(batch.windows)):
        sides = (batch.ids[(batch.token_windows == window) & (batch.sides == s)] for s in (0, 1))
        ours, theirs = ("".join(filter(str.isdigit, xlm_r.decode(ids.tolist()))) for ids in sides)
        assert ours == theirs != ""


texts = st.text(max_size=120) | st.text("ab .\u200b。我", max_size=120)


@given(texts, texts)
def test_every_token_is_read_once_and_every_word_has_one(xlm_r, source, translation):
    segment = Segment(source, translation)
    batch = tokenize(xlm_r, source, translation, max_tokens=16)
    assert max(map(len, batch.windows)) <= 16
    for side, text in ((SOURCE, source), (TRANSLATION, translation)):
        expected = xlm_r.encode(text, add_special_tokens=False).ids
        assert batch.ids[batch.sides == side].tolist() == expected
    places = batch.places
    assert sum(map(bool, places.words)) == len(segment.words) == len(places.after_gaps) - 1
    assert sum(map(bool, places.source_words)) == len(segment.source_words)
