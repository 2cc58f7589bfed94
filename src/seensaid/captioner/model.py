"""A captioner: an architecture with its vocabulary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch

from seensaid.base.choices import require_choice
from seensaid.captioner.architectures import ARCHITECTURES, SIZES, Shape
from seensaid.captioner.decoding import decode
from seensaid.captioner.methods import METHODS, nic
from seensaid.captioner.vocabulary import Vocabulary
from seensaid.training import VisualSource

_BEAMS_PER_BATCH = 384


@dataclass(frozen=True, kw_only=True)
class CaptionerSettings:
    arch: str
    size: str
    method: str
    nic_options: Sequence[str] = ()
    self_critical: bool = False
    """Whether this is a second stage."""

    def __post_init__(self) -> None:
        require_choice("architecture", self.arch, ARCHITECTURES)
        require_choice("size", self.size, SIZES)
        require_choice("method", self.method, METHODS)
        nic.require_options(self.nic_options, self.method)


class Captioner:
    def __init__(self, settings: CaptionerSettings, shape: Shape, vocabulary: Vocabulary, max_words: int):
        self.settings, self.shape, self.vocabulary, self.max_words = settings, shape, vocabulary, max_words
        self.network = ARCHITECTURES[settings.arch](shape, settings.size)

    def stored_settings(self) -> dict[str, Any]:
        stored = {"model": asdict(self.settings), "shape": asdict(self.shape), "max_words": self.max_words}
        return stored | ({"segmented": True} if self.vocabulary.is_segmented else {})

    @classmethod
    def from_stored(cls, stored: dict[str, Any], words: list[str]) -> Captioner:
        options = [each for each in stored["model"].get("nic_options", ()) if each != nic.REMOVED_OPTION]
        settings, shape = (
            CaptionerSettings(**stored["model"] | {"nic_options": options}),
            Shape(**stored["shape"]),
        )
        return cls(settings, shape, Vocabulary(words, stored.get("segmented", False)), stored["max_words"])

    @torch.no_grad()
    def captions(self, source: VisualSource, beams: int) -> Iterator[str]:
        for visual in source.in_batches(max(1, _BEAMS_PER_BATCH // beams)):
            memory, per_word = self.network.encode(visual), self.settings.self_critical
            found = decode(self.network, memory, beams=beams, max_words=self.max_words, per_word=per_word)
            yield from map(self.vocabulary.decode, found)
