"""Text to and from a translating model's token ids, with its prefix and language codes."""

import copy
import logging
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from qe.errors import InputError

log = logging.getLogger(__name__)


class NmtTokenizer:
    """`prompt` starts every output, and counts in no feature. A translation's ids follow it."""

    def __init__(self, tokenizer: Any, config: Any, prefix: str, languages: str) -> None:
        _set_languages(tokenizer, languages)
        self._sources = self._targets = tokenizer
        if config.model_type == "fsmt":  # Its tokenizer encodes either side as a source.
            self._targets = copy.copy(tokenizer)
            self._targets.encoder = {token: id_ for id_, token in tokenizer.decoder.items()}
            self._targets.src_lang = tokenizer.tgt_lang
        self._prefix = prefix
        tasks = getattr(config, "task_specific_params", None) or {}
        known = [repr(task.get("prefix")) for name, task in tasks.items() if "translat" in name]
        if known and not prefix:
            log.warning(f"This model translates after a --nmt-prefix, such as {', '.join(known)}.")
        controls = (
            f"{re.escape(t[0])}(?={re.escape(t[1:])})" for t in tokenizer.all_special_tokens
        )
        self._control_start = re.compile("|".join(controls))
        self.pad: int = tokenizer.pad_token_id
        self.end: int = tokenizer.convert_tokens_to_ids(tokenizer.eos_token or tokenizer.sep_token)
        self.window: int = getattr(config, "max_position_embeddings", 512)

        frame = self._targets(text_target="")["input_ids"]
        self.prompt: list[int] = [token for token in frame if token != self.end]
        # The first mBART puts the language code last in its labels, and starts decoding from it.
        if config.model_type != "mbart" or frame[-1] == self.end:
            start = getattr(config, "decoder_start_token_id", None)
            self.prompt.insert(0, self.end if start is None else start)

    def sources(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, cut to the model's window."""
        texts = [self._prefix + self._plain(text) for text in texts]
        return self._sources(texts, truncation=True, max_length=self.window)["input_ids"]

    def translations(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids and the end of the sentence, cut to the model's window."""
        plain = [self._plain(text) for text in texts]
        ids = self._targets(text_target=plain, add_special_tokens=False, verbose=False)["input_ids"]
        return [[*row, self.end][: self.window - len(self.prompt)] for row in ids]

    def texts(self, outputs: Sequence[Sequence[int]]) -> list[str]:
        return [self._sources.decode(ids, skip_special_tokens=True) for ids in outputs]

    def _plain(self, text: str) -> str:
        """A space inside a literal `</s>` keeps it from becoming the control token."""
        text = " ".join(unicodedata.normalize("NFC", text).split())
        return self._control_start.sub(r"\g<0> ", text)


def _set_languages(tokenizer: Any, languages: str) -> None:
    if not hasattr(tokenizer, "set_tgt_lang_special_tokens"):
        if languages:
            raise InputError(
                f"{tokenizer.name_or_path} has no language codes, so leave --nmt-languages out. "
                "If it takes the language as text before the source, give that as --nmt-prefix."
            )
        return
    known = list(getattr(tokenizer, "lang_code_to_id", None) or tokenizer.extra_special_tokens)
    codes = [code.strip() for code in languages.split(",")]
    if len(codes) != 2 or not set(codes) <= set(known):
        raise InputError(
            f"{tokenizer.name_or_path} is multilingual, and needs --nmt-languages SOURCE,TARGET "
            f"with two of its codes{f', not {languages!r}' if languages else ''}: "
            f"{', '.join(sorted(known))}."
        )
    tokenizer.src_lang, tokenizer.tgt_lang = codes
