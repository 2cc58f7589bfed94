"""Turning texts of any length into the fixed-length inputs of a text tower."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from tokenizers import Tokenizer

from seensaid.base.errors import missing_extra
from seensaid.base.files import atomic, read_json
from seensaid.features.backbone import Backbone, quiet_transformers
from seensaid.features.towers import unloadable

_SIGLIP_2_TOKENIZER = {"tokenizer_class": "GemmaTokenizer", "add_bos_token": False, "add_eos_token": True}


class _Tokens(NamedTuple):
    ids_of: Callable[[str], list[int]]
    padding: int
    length: int


class TextInputs:
    def __init__(self, backbone: Backbone, saved: Path | None = None) -> None:
        """`saved` keeps the tokenizer, which then loads without the seconds that transformers takes."""
        backbone.require_tokenizer()
        self._tokens = _sentencepiece(backbone) or (saved and _read(saved)) or _prepare(backbone, saved)

    def pieces(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Ids and masks [pieces, 2, length], and the text that each piece came from.

        A text that does not fit is halved until it does, so that every piece keeps its end token.
        """
        split = [self._fitting(text) for text in texts]
        owners = np.repeat(np.arange(len(texts)), [len(pieces) for pieces in split])
        inputs = np.zeros((len(owners), 2, self._tokens.length), np.int64)
        inputs[:, 0] = self._tokens.padding
        for (row, mask), ids in zip(inputs, (ids for pieces in split for ids in pieces), strict=True):
            row[: len(ids)], mask[: len(ids)] = ids, 1
        return inputs, owners

    def _fitting(self, text: str) -> list[list[int]]:
        if len(ids := self._tokens.ids_of(text)) <= self._tokens.length:
            return [ids]
        cut = _break_near_middle(text)
        return self._fitting(text[:cut].strip()) + self._fitting(text[cut:].strip())


def _sentencepiece(backbone: Backbone) -> _Tokens | None:
    """SigLIP 2's tokenizer from its original file, which loads in a twentieth of the time of its JSON."""
    model, settings_file = backbone.folder / "tokenizer.model", backbone.folder / "tokenizer_config.json"
    if backbone.config.get("model_type") != "siglip" or not (model.exists() and settings_file.exists()):
        return None
    settings = read_json(settings_file)
    if not settings.items() >= _SIGLIP_2_TOKENIZER.items():
        return None
    from sentencepiece import SentencePieceProcessor

    try:
        pieces = SentencePieceProcessor(model_file=str(model), add_eos=True)
    except (OSError, RuntimeError):
        return None
    text_config = backbone.config["text_config"]
    if len(pieces) != text_config.get("vocab_size"):  # A fine-tune added tokens.
        return None
    return _Tokens(pieces.encode, pieces.pad_id(), text_config.get("max_position_embeddings", 64))


def _prepare(backbone: Backbone, saved: Path | None) -> _Tokens:
    transformers = quiet_transformers()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(backbone.folder, trust_remote_code=False)
    except ImportError as error:
        raise missing_extra(f"The tokenizer of {backbone.name}", "siglip1") from error
    except Exception as error:  # The tokenizers library raises plain Exception for a damaged file.
        raise unloadable(backbone, f"its tokenizer fails ({' '.join(str(error).split())[:200]}).") from error
    config = transformers.AutoConfig.from_pretrained(backbone.folder, trust_remote_code=False)
    padding, length = tokenizer.pad_token_id, config.text_config.max_position_embeddings
    if saved and tokenizer.is_fast:
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.enable_padding(pad_id=padding, length=length)
        saved.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(saved.with_suffix(".lock")), atomic(saved) as scratch:
            scratch.write_text(tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    return _Tokens(lambda text: tokenizer(text)["input_ids"], padding, length)


def _read(saved: Path) -> _Tokens | None:
    """None if the file is missing or damaged."""
    try:
        tokenizer = Tokenizer.from_file(str(saved))
    except Exception:  # The library raises nothing narrower.
        return None
    if (settings := tokenizer.padding) is None:
        return None
    tokenizer.no_padding()
    return _Tokens(lambda text: tokenizer.encode(text).ids, settings["pad_id"], settings["length"])


def _break_near_middle(text: str) -> int:
    middle = len(text) // 2
    for separator in (". ", ", ", " "):
        if (found := text.find(separator, middle * 2 // 3, middle * 4 // 3)) > 0:
            return found + 1
    return middle
