"""What stays the same for every batch of an audit: the options, the backbone and its calibration."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from seensaid.auditing.calibration import BackboneCalibration, calibration_for
from seensaid.auditing.claims.calibration import Combiner, shipped_combiner
from seensaid.auditing.claims.claim import Term
from seensaid.auditing.claims.vocabulary import Embed, Vocabulary
from seensaid.auditing.options import CheckOptions
from seensaid.features import Encoder, ImageFeatures
from seensaid.features.cells import CellReader
from seensaid.vlm import CachedModel

VERIFIED_IMAGES = 2000
"""Up to this many, a default audit shows the verifier every image."""


@dataclass(frozen=True, kw_only=True)
class Context:
    options: CheckOptions
    encoder: Encoder
    verifier: CachedModel | None = None
    is_large: bool = False
    """Whether the dataset has more than `VERIFIED_IMAGES`."""
    against: ImageFeatures | None = None
    """The images of `--against`, while fitting."""
    lists_unsaid: bool = True
    _vocabularies: dict[tuple[Term, ...], Vocabulary] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        if self.has_text:
            self.encoder.backbone.require_tokenizer()  # Before any image is encoded.

    @cached_property
    def calibration(self) -> BackboneCalibration:
        return calibration_for(self.encoder.backbone)

    @property
    def combiner(self) -> Combiner:
        return shipped_combiner()

    def vocabulary(self, common: Sequence[Term], embed: Embed) -> Vocabulary:
        """The reference vocabulary and a dataset's `common` terms. It is built once for all batches."""
        if (key := tuple(common)) not in self._vocabularies:
            self._vocabularies[key] = Vocabulary.of(self.calibration.reference, common, embed)
        return self._vocabularies[key]

    @property
    def verifies_by_doubt(self) -> bool:
        return self.is_large and not self.options.thorough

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
        with self.encoder.without_caching():
            yield
