"""What stays the same for every batch of an audit: the options, the backbone and its calibration."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from seensaid.auditing.calibration import BackboneCalibration, calibration_for
from seensaid.auditing.options import CheckOptions
from seensaid.data import Dataset
from seensaid.features import Encoder, ImageFeatures
from seensaid.features.cells import CellReader
from seensaid.vlm import CachedModel


class TaggerEvidence(Protocol):
    """A trained tagger, as far as the word checks use one."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def fingerprint(self) -> str: ...

    @property
    def vocabulary(self) -> list[str]:
        """Commonest first."""

    @property
    def usual(self) -> np.ndarray:
        """[unsaid or said, mean or deviation, words] of its first logit on its training images."""

    def logits(self, dataset: Dataset, images: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """From rows of `images` to [fits or seen, rows, words]. NaN for an image that it was trained on."""


@dataclass(frozen=True, kw_only=True)
class Context:
    options: CheckOptions
    encoder: Encoder
    tagger: TaggerEvidence | None = None
    verifier: CachedModel | None = None
    against: ImageFeatures | None = None
    """The images of `--against`, while fitting."""

    def __post_init__(self) -> None:
        if self.has_text:
            self.encoder.backbone.require_tokenizer()  # Before any image is encoded.

    @cached_property
    def calibration(self) -> BackboneCalibration:
        return calibration_for(self.encoder.backbone)

    @property
    def against_fingerprint(self) -> str:
        return "" if self.against is None else hashlib.sha256(self.against.keys.tobytes()).hexdigest()

    @property
    def has_text(self) -> bool:
        return self.encoder.backbone.has_text and self.options.use_text_tower

    @property
    def reads_cells(self) -> bool:
        return not self.options.pairs_only and CellReader.supports(self.encoder.backbone)

    @cached_property
    def cell_reader(self) -> CellReader:
        return CellReader.of(self.encoder.backbone).to(self.encoder.device)

    @contextmanager
    def without_caching(self) -> Iterator[None]:
        with (
            self.encoder.without_caching(),
            self.tagger.encoder.without_caching() if self.tagger else nullcontext(),
        ):
            yield
