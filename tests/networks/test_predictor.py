import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qe.data.segments import Segment
from qe.networks.aligner import UNALIGNED, Aligner, mutual_neighbours
from qe.networks.predictor import Predictor
from qe.networks.pretrained import Pretrained
from qe.networks.seq2seq import Size
from qe.networks.sequences import Bidirectional, framed
from qe.networks.vocabulary import CONTROLS, MASK, UNKNOWN, VocabularyLearner, WordVocabulary

CPU = torch.device("cpu")
DECODERS = ["bidirectional", "masked_lm"]
sentences = st.lists(st.integers(CONTROLS, 24), min_size=1, max_size=16)


def predictor(decoder):
    torch.manual_seed(0)
    vocabulary = WordVocabulary([str(n) for n in range(21)])
    return Predictor([vocabulary] * 2, decoder, Size(2, 16, 2, 16, 0.0)).eval()


def states(model, sources, targets):
    return model.token_states(framed(sources, CPU), framed(targets, CPU))


@pytest.mark.parametrize("decoder", DECODERS)
@given(sentences, sentences, st.integers(0, 15))
def test_no_position_sees_its_own_token_though_its_neighbours_do(decoder, source, target, k):
    model, k = predictor(decoder), k % len(target)
    changed = [*target[:k], 25, *target[k + 1 :]]
    difference = (
        (states(model, [source], [target]) - states(model, [source], [changed])).abs().sum(1)
    )
    assert difference[k] == 0
    assert all(difference[n] > 0 for n in (k - 1, k + 1) if 0 <= n < len(target))


@pytest.mark.parametrize("decoder", DECODERS)
@given(sentences, sentences)
def test_padding_changes_nothing(decoder, source, target):
    model = predictor(decoder)
    padded = states(model, [source, [7] * 20], [target, [8] * 20])[: len(target)]
    torch.testing.assert_close(padded, states(model, [source], [target]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("decoder", DECODERS)
def test_masks_are_drawn_anew_and_mtlm_predicts_only_those(decoder):
    model, shown = predictor(decoder), []
    model.decoder.register_forward_pre_hook(lambda _, arguments: shown.append(arguments[0] == MASK))
    ids = framed([[7] * 40] * 50, CPU)
    counts = [len(model.losses(ids, ids, 0.15)) for _ in range(2)]
    assert not torch.equal(*shown)
    assert shown[0].sum() == pytest.approx(300, abs=50)
    assert counts[0] == (2000 if decoder == "bidirectional" else shown[0].sum())


def test_mismatch_features_are_those_of_the_whole_output_layer():
    model = predictor("bidirectional")
    hidden = torch.randn(6, 16)
    logits = model.logits(hidden)
    ids = torch.cat([logits[:3].argmax(1), logits[3:].argmin(1)])
    own, top = logits[range(6), ids], logits.amax(1)
    expected = torch.stack([own, top, own - top, torch.tensor([1, 1, 1, 0, 0, 0.0])], dim=1)
    torch.testing.assert_close(model.mismatch_features(hidden, ids), expected)


def test_two_plain_passes_equal_a_packed_bidirectional_lstm():
    ours = Bidirectional(torch.nn.LSTM, 3, 4)
    theirs = torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": value for name, value in ours.leftward.state_dict().items()}
    theirs.load_state_dict(ours.rightward.state_dict() | leftward)
    inputs = torch.randn(2, 6, 3)
    found = ours(inputs, torch.tensor([6, 2]))
    torch.testing.assert_close(found[1, :2], theirs(inputs[1:, :2])[0][0])


def learned(sentences, size):
    learner = VocabularyLearner()
    for sentence in sentences:
        learner.add(sentence.split())
    return learner.learn("auto", size)


def test_chinese_gets_its_most_frequent_words_whole():
    vocabulary = learned(["我 喜欢 北京", "我 喜欢 你"], size=2)
    assert vocabulary.encode(["我", "喜欢", "北京", "我喜欢"]) == [[5], [6], [UNKNOWN], [UNKNOWN]]


def test_other_text_gets_as_many_subwords_as_it_can_fill():
    vocabulary = learned(["the cat <mask> sat", "the mat"] * 5, size=30_000)
    known, new, literal, invisible = vocabulary.encode(["cat", "tac", "<mask>", "\u200b"])
    assert len(vocabulary) < 100
    assert len(known) == 1 < len(new)
    assert MASK not in literal
    assert invisible == [UNKNOWN]


def test_only_mutual_neighbours_are_aligned():
    source = torch.tensor([[1.0, 0], [-1, 0]])
    target = torch.tensor([[-2.0, 0], [1, 1], [1, -0.2], [0, -0.8]])
    assert mutual_neighbours(target, source) == [1, UNALIGNED, 0, UNALIGNED]


def test_xlm_r_aligns_words_across_a_change_of_order():
    aligner = Aligner(Pretrained.find("FacebookAI/xlm-roberta-base"))
    segment = Segment("I have read the book yesterday.", "Gestern habe ich das Buch gelesen.")
    assert aligner([segment], CPU) == [[5, 1, 0, 3, 4, 2, 6]]
