"""Translating models of each architecture, against what transformers gives a row at a time."""

import json
import statistics
from pathlib import Path

import pytest
import torch

from qe.features.settings import Settings
from qe.features.translator import Probe, Translator
from tests.features import obvious
from tests.features.tiny_models import ARCHITECTURES, LANGUAGES, PAIRS

T5_PREFIX = "translate English to German: "
SHORT = [PAIRS[0], PAIRS[1], PAIRS[4], ("Rain.", "Es regnet.")]


def load(folder, kind, **settings):
    chosen = Settings(nmt_languages=LANGUAGES.get(kind, ""), **settings)
    return Translator(Path(folder), chosen, torch.device("cpu"), torch.float32)


def documented_use(folder, kind):
    """The model, with the tokens that its documentation starts the decoder with."""
    nmt = obvious.Nmt(folder)
    config, tokenizer = nmt.model.config, nmt.tokenizer
    if kind not in LANGUAGES:
        return nmt, [config.decoder_start_token_id]
    tokenizer.src_lang, tokenizer.tgt_lang = LANGUAGES[kind].split(",")
    code = tokenizer.convert_tokens_to_ids("__de__" if kind == "m2m_100" else tokenizer.tgt_lang)
    assert code != tokenizer.unk_token_id
    return nmt, [code] if kind == "mbart" else [tokenizer.eos_token_id, code]


def target_ids(nmt, folder, kind, text):
    if kind != "fsmt":
        return nmt.tokenizer(text_target=text, add_special_tokens=False)["input_ids"]
    vocabulary = json.loads((Path(folder) / "vocab-tgt.json").read_text())
    return [vocabulary[token] for token in nmt.tokenizer.tokenize(text)]


@pytest.mark.parametrize("kind", ARCHITECTURES)
@torch.no_grad()
def test_forcing_gives_each_token_s_probability_after_those_before_it(tiny_nmt, kind):
    folder = tiny_nmt(kind)
    probes = [Probe(*pair, force=True) for pair in SHORT]
    load(folder, kind).run(probes)
    nmt, prompt = documented_use(folder, kind)
    for probe in probes[1::2]:
        inputs = nmt.tokenizer(probe.source, return_tensors="pt")
        target = [*target_ids(nmt, folder, kind, probe.translation), nmt.model.config.eos_token_id]
        expected = []
        for step, token in enumerate(target):
            before = torch.tensor([prompt + target[:step]])
            logits = nmt.model(**inputs, decoder_input_ids=before, use_cache=False).logits
            expected.append(logits[0, -1].log_softmax(0)[token].item())
        assert probe.log_probs == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_decoding_in_a_batch_equals_greedy_generation(tiny_nmt, kind):
    folder = tiny_nmt(kind)
    probes = [Probe(*pair, decode=True) for pair in SHORT]
    load(folder, kind).run(probes)
    nmt, prompt = documented_use(folder, kind)
    for probe in probes:
        limit = min(2 * len(nmt.tokenizer(probe.source)["input_ids"]) + 10, 64 - len(prompt))
        start = {"decoder_input_ids": torch.tensor([prompt]), "decoder_start_token_id": prompt[0]}
        expected = nmt.translate(probe.source, max_new_tokens=limit, **start)
        assert probe.output == expected.removeprefix("__de__")
    assert len({probe.output for probe in probes}) > 1


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_architecture_gives_dropout_samples_that_differ(features, tiny_nmt, kind, precision):
    options = ["--nmt", tiny_nmt(kind), "--nmt-languages", LANGUAGES.get(kind, ""), "--samples", 3]
    table = features(SHORT[1:], "--groups", "mc", "--precision", precision, *options)
    assert (table["mc_p_step.std"] > 0.001).all()


@pytest.mark.parametrize("kind", ["t5", "marian", "mbart50", "nllb"])
def test_a_literal_control_token_is_text(tiny_nmt, kind):
    tokenizer = load(tiny_nmt(kind), kind).tokenizer
    for ids in tokenizer.sources(["a </s> b<pad>"]) + tokenizer.translations(["a </s> b<pad>"]):
        assert ids.count(tokenizer.end) == 1
        assert tokenizer.pad not in ids


def test_a_model_without_dropout_needs_a_rate_and_layerdrop_is_none(features, refusal, tiny_nmt):
    rates = {"dropout": 0.0, "attention_dropout": 0.0, "encoder_layerdrop": 0.5}
    folder = tiny_nmt("m2m_100", decoder_layerdrop=0.5, **rates)
    options = ["--groups", "mc_p_step", "--nmt", folder, "--nmt-languages", "en,de"]
    assert "--dropout 0.1" in refusal(SHORT, *options)
    assert (features(SHORT, *options, "--dropout", 0.1)["mc_p_step.std"] > 0.001).all()


@pytest.mark.parametrize(
    ("kind", "languages", "expected"),
    [("nllb", "", "deu_Latn"), ("m2m_100", "en,xx", "'en,xx'"), ("t5", "en,de", "--nmt-prefix")],
)
def test_wrong_language_codes_are_refused(refusal, tiny_nmt, kind, languages, expected):
    assert expected in refusal(SHORT, "--nmt", tiny_nmt(kind), "--nmt-languages", languages)


def test_real_t5_prefers_a_right_translation_and_is_forced_as_transformers_does(features):
    source = "The house is very small."
    rows = [(source, "Das Haus ist sehr klein."), (source, "Der Hund frisst einen Apfel.")]
    options = ["--nmt", "google-t5/t5-small", "--nmt-prefix", T5_PREFIX, "--samples", 4]
    table = features(rows, "--groups", "p_step", "mc", *options)
    nmt = obvious.Nmt("google-t5/t5-small", T5_PREFIX)
    expected = [statistics.fmean(nmt.log_probs(*row)) for row in rows]
    assert table["p_step.mean"].tolist() == pytest.approx(expected, abs=1e-4)
    right, wrong = table.iloc[0], table.iloc[1]
    assert right["mc_sim.mean"] > 0.8 > 0.2 > wrong["mc_sim.mean"]
    assert right["mc_p_step.mean"] > -1 > -3 > wrong["mc_p_step.mean"]
