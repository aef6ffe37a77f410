"""A task with a known answer, and an encoder small enough to learn it in seconds.

A translation gives each source word's counterpart, except that some are replaced by nonsense.
Those are the BAD words; their share is the HTER, and the score is 100 less that in percent.
"""

import random
import string

LEXICON = {
    "cat": "Katze",
    "dog": "Hund",
    "bird": "Vogel",
    "sees": "sieht",
    "eats": "frisst",
    "big": "gross",
    "small": "klein",
    "the": "die",
}
NONSENSE = ("blorp", "zang", "quux")


def rows(count, seed):
    rng = random.Random(seed)
    made = []
    for number in range(count):
        source = rng.choices(list(LEXICON), k=rng.randint(3, 8))
        rate = rng.random() * 0.7
        bad = [rng.random() < rate for _ in source]
        words = [
            rng.choice(NONSENSE) if b else LEXICON[w] for w, b in zip(source, bad, strict=True)
        ]
        tags = " ".join("BAD" if b else "OK" for b in bad)
        made.append(
            {
                "pair": ("en-de", "en-xx")[number % 2],
                "source": " ".join(source),
                "translation": " ".join(words),
                "score": round(100 - 100 * sum(bad) / len(bad), 2),
                "hter": round(sum(bad) / len(bad), 4),
                "tags": tags,
                "gap_tags": f"OK {tags}",
                "source_tags": tags,
            }
        )
    return made


def parallel(count, seed):
    sources = [row["source"] for row in rows(count, seed)]
    return [{"source": s, "translation": " ".join(map(LEXICON.get, s.split()))} for s in sources]


def only(columns, made):
    return [{name: row[name] for name in ("source", "translation", *columns)} for row in made]


def write_tsv(path, made):
    lines = [list(made[0]), *(row.values() for row in made)]
    path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def build_encoder(folder):
    import torch
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM

    controls = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    words = [f"▁{word}" for word in (*LEXICON, *LEXICON.values(), *NONSENSE)]
    characters = ["▁", *string.ascii_letters, *string.digits, *string.punctuation, "é"]
    vocabulary = [(piece, 0.0) for piece in controls]  # As in XLM-R, these are pieces too.
    vocabulary += [(piece, -2.0) for piece in words] + [(piece, -5.0) for piece in characters]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=3))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKC(), normalizers.Replace("\u200b", "")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(controls)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    torch.manual_seed(0)
    config = XLMRobertaConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=130,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    XLMRobertaForMaskedLM(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
