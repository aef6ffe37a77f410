"""The ready models, on their real encoders."""

import statistics

import pytest
from scipy import stats

import qe
from qe.data.reader import SAMPLES, Data
from qe.inference.locate import READY_MODELS

SOURCE = "The children walked to school along the river because the bus was late."
GOOD = "Die Kinder gingen am Fluss entlang zur Schule, weil der Bus Verspätung hatte."
UNRELATED = "Der Vertrag wurde im Jahr 1998 von beiden Regierungen unterzeichnet."


@pytest.fixture(scope="module", params=["base", "large"])
def model(request):
    return qe.load(request.param)


def scores(model, *pairs):
    return [estimate.score for estimate in model.score(*zip(*pairs, strict=True))]


@pytest.mark.parametrize("name", ["base", "large"])
def test_it_is_small(name):
    assert sum(path.stat().st_size for path in (READY_MODELS / name).iterdir()) < 15_000_000


@pytest.mark.parametrize(
    ("old", "new", "wrong"),
    [
        ("1987", "1978", "1978"),
        ("Bremen", "Lissabon", "Lissabon"),
        ("Bremen", "Hamburg", None),  # So like a name that base doesn't tag it.
        ("an die", "an die an die an die an die", "die"),
        ("Bremen.", "Bremen. Es regnete stark.", "regnete"),
        (" 240 Bücher an die Bibliothek in Bremen", "", None),
    ],
)
def test_a_gross_error_loses_points_and_its_word_is_suspected(model, old, new, wrong):
    source = "In 1987, Maria Keller sold 240 books to the library in Bremen."
    right = "Im Jahr 1987 verkaufte Maria Keller 240 Bücher an die Bibliothek in Bremen."
    good, bad = model.score([source] * 2, [right, right.replace(old, new)])
    assert good.interval[0] < good.score < good.interval[1] <= 100
    assert bad.score <= good.score - 5
    if wrong:
        before = statistics.fmean(word.p_bad for word in good.words)
        assert max(word.p_bad for word in bad.words if word.text == wrong) > 2 * before


def test_a_language_that_was_never_a_target_is_not_wrong_in_itself(model):
    french = (
        "Les enfants sont allés à l'école à pied le long de la rivière car le bus était en retard."
    )
    russian = "Дети пошли в школу вдоль реки, потому что автобус опаздывал."
    assert min(scores(model, (SOURCE, french), (SOURCE, russian), (GOOD, french))) > 65


def test_it_prefers_the_samples_good_translations(model):
    found = [estimate.score for estimate in model.stream(Data(list(SAMPLES)))]
    assert stats.ttest_rel(found[::2], found[1::2], alternative="greater").pvalue < 0.01


def test_prose_that_is_copied_or_replaced_scores_badly_but_a_copied_name_does_not(model):
    names = [
        "Johann Sebastian Bach",
        "Smith, J. (2004), pp. 12-19.",
        "https://example.org/a",
        "2019",
    ]
    good, copied, unrelated = scores(model, (SOURCE, GOOD), (SOURCE, SOURCE), (SOURCE, UNRELATED))
    assert good > 70 > 40 > max(copied, unrelated)
    assert min(scores(model, *zip(names, names, strict=True))) > 55


def test_an_error_in_the_last_sentence_of_a_long_pair_lowers_its_score(model):
    source, start = f"{SOURCE} " * 20, f"{GOOD} " * 19
    good, bad = model.score([source] * 2, [start + GOOD, start + UNRELATED])
    assert bad.flags == ("long",)
    assert bad.score < good.score - 0.5


def test_a_paragraph_scores_as_its_sentences_do(model):
    rows = list(Data("sample:train"))[:20:2]
    apart = statistics.fmean(estimate.score for estimate in model.stream(rows))
    paragraph = " ".join(row.source for row in rows), " ".join(row.translation for row in rows)
    assert scores(model, paragraph) == [pytest.approx(apart, abs=2)]


def test_accents_spacing_and_neighbours_make_no_difference(model):
    messy = "\u00a0" + GOOD.replace("ä", "a\u0308").replace(" ", "\u00a0", 1) + " "
    (alone,) = scores(model, (SOURCE, GOOD))
    assert scores(model, (f" {SOURCE}", messy)) == [alone]
    assert scores(model, (SOURCE, GOOD), (SOURCE * 3, UNRELATED))[0] == pytest.approx(
        alone, abs=0.3
    )


def test_it_beats_the_translating_models_own_confidence(model, mlqe_pe):
    rows = list(Data("mlqe-pe:et-en:dev"))[:200]
    gold = [row.score for row in rows]
    ours = statistics.correlation(gold, [estimate.score for estimate in model.stream(rows)])
    assert ours > statistics.correlation(gold, [statistics.fmean(row.log_probs) for row in rows])
