"""Real architectures and tokenizers with small random weights, and a few rows to run them on."""

import io
import json
import string

import sentencepiece
import torch
import transformers

PAIRS = [
    ("The cat sleeps on the mat.", "Die Katze schläft auf der Matte."),
    ("A dog barks.", "Ein Hund bellt."),
    ("The dog and the cat eat in the old house, and then they sleep.", "Der Hund frisst im Haus."),
    ("Rain.", "Es regnet seit dem Morgen auf das alte Haus."),
    ("They sleep in the house.", "Sie schlafen im Haus."),
]
LANGUAGES = {
    "m2m_100": "en,de",
    "nllb": "eng_Latn,deu_Latn",
    "mbart": "en_XX,de_DE",
    "mbart50": "en_XX,de_DE",
}
ARCHITECTURES = ("t5", "marian", "fsmt", *LANGUAGES)

_TEXTS = [text for pair in PAIRS for text in pair]
_WORDS = sorted({word.strip(".,") for text in _TEXTS for word in text.split()})
_LETTERS = sorted({*"".join(_TEXTS), *string.ascii_letters, *"<>/_:"} - {" "})
_PIECES = [("▁", -5.0), *((f"▁{w}", -2.0) for w in _WORDS), *((c, -8.0) for c in _LETTERS)]
_CONTROLS = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
_SIZES = {
    "d_model": 32,
    "max_position_embeddings": 64,
    "init_std": 0.4,  # Large, so that the output depends on the input.
    **{f"{side}_layers": 2 for side in ("encoder", "decoder")},
    **{f"{side}_attention_heads": 2 for side in ("encoder", "decoder")},
    **{f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")},
}


def build_mlm(folder, kind="xlm-roberta", seed=0):
    """Its vocabulary spans several slices of the output layer."""
    torch.manual_seed(seed)
    spare = [f"w{number}" for number in range(4500)]
    if kind == "bert":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *spare, *_WORDS, ".", ","]
        vocabulary = {token: id_ for id_, token in enumerate(tokens)}
        tokenizer = transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)
    else:
        pieces = [(f"▁{word}", -9.0) for word in spare]
        vocabulary = [*_CONTROLS, *pieces[:2000], *_PIECES, *pieces[2000:], ("<mask>", 0.0)]
        tokenizer = transformers.XLMRobertaTokenizer(vocab=vocabulary)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=70,
        initializer_range=0.4,
        type_vocab_size=2 if kind == "bert" else 1,
    )
    model = transformers.AutoModelForMaskedLM.from_config(config)
    torch.nn.init.normal_(model.get_output_embeddings().bias)
    return _save(folder, model, tokenizer)


def build_nmt(folder, kind, seed=0, **overrides):
    torch.manual_seed(seed)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer(folder, kind)
    size = max(tokenizer.get_vocab().values()) + 1
    pad, end = tokenizer.pad_token_id, tokenizer.convert_tokens_to_ids("</s>")
    shared = {"pad_token_id": pad, "eos_token_id": end, "tie_word_embeddings": kind == "t5"}
    if kind == "t5":
        settings = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 2, "num_heads": 2}
        settings |= {"vocab_size": size, "decoder_start_token_id": pad, "initializer_factor": 2.0}
    elif kind == "fsmt":
        settings = {**_SIZES, "src_vocab_size": size, "tgt_vocab_size": tokenizer.tgt_vocab_size}
    else:
        start = pad if kind == "marian" else end
        settings = {**_SIZES, "decoder_start_token_id": start}
        settings["vocab_size"] = size + 100 * (kind == "m2m_100")  # It lists no language codes.
    model_type = {"nllb": "m2m_100", "mbart50": "mbart"}.get(kind, kind)
    config = transformers.AutoConfig.for_model(model_type, **settings | shared | overrides)
    return _save(folder, transformers.AutoModelForSeq2SeqLM.from_config(config), tokenizer)


def _tokenizer(folder, kind):
    if kind == "t5":
        controls = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
        return transformers.T5Tokenizer(vocab=controls + _PIECES, extra_ids=0)
    if kind == "mbart":
        return transformers.MBartTokenizer(vocab=_CONTROLS + _PIECES)
    if kind == "mbart50":
        return transformers.MBart50Tokenizer(vocab=_CONTROLS + _PIECES)
    if kind == "nllb":
        tokens = [token for token, _ in _CONTROLS] + ["▁", *_LETTERS, "▁t", "he"]
        vocabulary = {token: id_ for id_, token in enumerate(tokens)}
        return transformers.NllbTokenizer(vocab=vocabulary, merges=[("▁", "t"), ("h", "e")])
    if kind == "fsmt":  # As in MLQE's models, the two sides number their tokens differently.
        tokens = [letter + ending for letter in _LETTERS for ending in ("", "</w>")]
        (folder / "merges.txt").write_text("")
        return transformers.FSMTTokenizer(
            langs=["en", "de"],
            src_vocab_file=_vocabulary(folder / "vocab-src.json", tokens),
            tgt_vocab_file=_vocabulary(folder / "vocab-tgt.json", ["ß", *reversed(tokens)]),
            merges_file=str(folder / "merges.txt"),
        )
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_TEXTS),
        model_writer=trained,
        vocab_size=80,
        hard_vocab_limit=False,
        minloglevel=2,
        num_threads=1,
    )
    pieces = folder / "pieces.spm"
    pieces.write_bytes(trained.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_file=str(pieces))
    tokens = [processor.id_to_piece(id_) for id_ in range(3, len(processor))]
    vocabulary = _vocabulary(folder / "vocab.json", tokens)
    if kind == "marian":
        return transformers.MarianTokenizer(str(pieces), str(pieces), vocabulary)
    return transformers.M2M100Tokenizer(vocabulary, str(pieces))


def _vocabulary(path, tokens):
    tokens = [token for token, _ in _CONTROLS] + tokens
    path.write_text(json.dumps({token: id_ for id_, token in enumerate(tokens)}))
    return str(path)


def _save(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
