from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics.lib_ter import translation_edit_rate

from qe.data.edits import align, count_edits

WORDS = st.lists(st.sampled_from("abcdef"), max_size=16)


@settings(max_examples=300)
@given(WORDS, WORDS)
def test_it_counts_the_edits_that_sacrebleu_does(words, edited):
    assert count_edits(words, edited) == translation_edit_rate(words, edited)[0]


@given(WORDS, WORDS)
def test_an_alignment_has_the_fewest_edits(ours, theirs):
    pairs = [(i, j) for i, j in enumerate(align(ours, theirs).partners) if j is not None]
    replaced = sum(ours[i] != theirs[j] for i, j in pairs)
    assert replaced + len(ours) + len(theirs) - 2 * len(pairs) == Levenshtein.distance(ours, theirs)
