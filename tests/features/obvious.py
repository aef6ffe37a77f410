"""Every feature as the paper writes it: a row and a sample at a time, in fp32, on transformers.

The tests compare values with this, and `benchmarks/features_speed.py` compares times. Only the
random choice of masks and the splitting of words come from the package.
"""

import random
import statistics

import torch
import transformers

from qe.features.batches import seed_from
from qe.features.meteor import terms
from qe.features.noise import mask_in_turn, post_edit


def three_statistics(group, samples):
    mean, std = statistics.fmean(samples), statistics.pstdev(samples)
    return {f"{group}.mean": mean, f"{group}.std": std, f"{group}.combo": mean / max(std, 1e-3)}


def meteor(reference, hypothesis):
    """From the right, each word takes the last free word of the reference that equals it."""
    links = {}
    for i in reversed(range(len(hypothesis))):
        for j in reversed(range(len(reference))):
            if hypothesis[i] == reference[j] and j not in links.values():
                links[i] = j
                break
    if not links:
        return 0.0
    precision, recall = len(links) / len(hypothesis), len(links) / len(reference)
    chunks = sum(links.get(i - 1) != j - 1 for i, j in links.items())
    f_mean = precision * recall / (0.9 * precision + 0.1 * recall)
    return f_mean * (1 - 0.5 * (chunks / len(links)) ** 3)


def levenshtein(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (a != b)))
    return row[-1]


def training_data(source, translation, corpus, count_copies=False):
    """`corpus` holds pairs of word lists."""
    x, y = terms(source), terms(translation)
    corpus = [pair for pair in corpus if count_copies or pair[0] != x]
    features = {}
    for n in range(1, 6):
        known = {tuple(words[i : i + n]) for words, _ in corpus for i in range(len(words) - n + 1)}
        found = [tuple(x[i : i + n]) in known for i in range(len(x) - n + 1)]
        features[f"ds_gram.{n}"] = statistics.fmean(found or [0])
    sides = {
        "x": (x, [words for words, _ in corpus]),
        "y": (y, [words for _, words in corpus if count_copies or words != y]),
    }
    for side, (own, sentences) in sides.items():
        nearest = sorted(sentences, key=lambda words, own=own: levenshtein(own, words))
        for k in (1, 3, 5, 10, 30):
            scores = [meteor(own, words) for words in nearest[:k]]
            features[f"ds_neighbors.{side}{k}"] = statistics.fmean(scores or [0])
    return features


class Nmt:
    def __init__(self, name, prefix=""):
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.prefix = prefix

    @torch.no_grad()
    def log_probs(self, source, translation):
        inputs = self.tokenizer(self.prefix + source, text_target=translation, return_tensors="pt")
        log_probs = self.model(**inputs).logits[0].log_softmax(-1)
        return [log_probs[t, token].item() for t, token in enumerate(inputs["labels"][0])]

    def translate(self, source, **options):
        inputs = self.tokenizer(self.prefix + source, return_tensors="pt")
        options = {"max_new_tokens": 2 * inputs["input_ids"].shape[1] + 10} | options
        output = self.model.generate(
            **inputs,
            num_beams=1,
            suppress_tokens=[self.tokenizer.pad_token_id],
            forced_eos_token_id=None,
            **options,
        )
        return self.tokenizer.decode(output[0], skip_special_tokens=True)

    def stability(self, name, sources, translation):
        """`name` has a gap for the measure, as in `noise_{}_pe`."""
        outputs = [terms(self.translate(source)) for source in sources]
        sims = [meteor(terms(translation), output) for output in outputs]
        inner = [
            meteor(a, b) for i, a in enumerate(outputs) for j, b in enumerate(outputs) if i != j
        ]
        steps = [statistics.fmean(self.log_probs(source, translation)) for source in sources]
        return (
            three_statistics(name.format("sim"), sims)
            | three_statistics(name.format("sim_inner"), inner)
            | three_statistics(name.format("p_step"), steps)
        )

    def mc_dropout(self, source, translation, samples):
        self.model.train()
        features = self.stability("mc_{}", [source] * samples, translation)
        self.model.eval()
        return features


class Mlm:
    def __init__(self, name):
        self.model = transformers.AutoModelForMaskedLM.from_pretrained(name)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    @torch.no_grad()
    def noise(self, source, translation, variant, settings):
        """The noised sources, and the variant's features of family V."""
        tokenizer, mask = self.tokenizer, self.tokenizer.mask_token_id
        tokens = tokenizer(source, add_special_tokens=False)["input_ids"]
        simple, with_y = variant.startswith("simple"), variant.endswith("_y")
        generator = random.Random(seed_from(settings.seed, simple, tokens))
        if simple:
            copies = mask_in_turn(tokens, mask, settings.masks or len(tokens), generator)
        else:
            copies = [post_edit(tokens, mask, settings, generator) for _ in range(settings.samples)]
        whole = tokenizer(source, translation) if with_y else tokenizer(source)
        after = whole["input_ids"][1 + len(tokens) :]
        sources, top, true = [], [], []
        for copy in copies:
            inputs = {"input_ids": [whole["input_ids"][0], *copy, *after]}
            if "token_type_ids" in whole:
                inputs["token_type_ids"] = [0] * (1 + len(copy)) + whole["token_type_ids"][
                    -len(after) :
                ]
            logits = self.model(**{key: torch.tensor([ids]) for key, ids in inputs.items()}).logits
            filled = list(copy)
            for t in (t for t, token in enumerate(copy) if token == mask):
                log_probs = logits[0, 1 + t].log_softmax(-1)
                filled[t] = log_probs.argmax().item()
                top.append(log_probs.max().item())
                true += [log_probs[tokens[t]].item()] if simple else []
            text = tokenizer.decode(filled, skip_special_tokens=True)
            sources.append(source if filled == tokens else text)
        features = three_statistics(f"mlm_p_mask_{variant}", top or [0])
        if simple:
            features |= three_statistics("mlm_fp_mask" + "_y" * with_y, true)
        return sources[: settings.samples], features


def all_features(source, translation, nmt, mlm, corpus, settings):
    features = three_statistics("p_step", nmt.log_probs(source, translation))
    features |= nmt.mc_dropout(source, translation, settings.samples)
    features |= training_data(source, translation, corpus)
    for variant in ("simple", "simple_y", "pe", "pe_y"):
        sources, confidence = mlm.noise(source, translation, variant, settings)
        features |= confidence | nmt.stability(f"noise_{{}}_{variant}", sources, translation)
    return features
