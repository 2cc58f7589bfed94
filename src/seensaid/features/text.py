"""Turning texts of any length into the fixed-length inputs of a text tower."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from seensaid.features.backbone import Backbone
from seensaid.features.towers import quiet_transformers


class TextInputs:
    def __init__(self, backbone: Backbone) -> None:
        transformers = quiet_transformers()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(backbone.folder, trust_remote_code=False)
        config = transformers.AutoConfig.from_pretrained(backbone.folder, trust_remote_code=False)
        self._length = config.text_config.max_position_embeddings

    def pieces(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Ids and masks [pieces, 2, length], and the text that each piece came from.

        A text that does not fit is halved until it does, so that every piece keeps its end token.
        """
        split = [self._fitting(text) for text in texts]
        encoded = self._tokenizer(
            [piece for pieces in split for piece in pieces],
            padding="max_length",
            max_length=self._length,
            return_attention_mask=True,
            return_tensors="np",
        )
        owners = np.repeat(np.arange(len(texts)), [len(pieces) for pieces in split])
        return np.stack([encoded["input_ids"], encoded["attention_mask"]], axis=1), owners

    def _fitting(self, text: str) -> list[str]:
        if len(self._tokenizer(text)["input_ids"]) <= self._length:
            return [text]
        cut = _break_near_middle(text)
        return self._fitting(text[:cut].strip()) + self._fitting(text[cut:].strip())


def _break_near_middle(text: str) -> int:
    middle = len(text) // 2
    for separator in (". ", ", ", " "):
        if (found := text.find(separator, middle * 2 // 3, middle * 4 // 3)) > 0:
            return found + 1
    return middle
