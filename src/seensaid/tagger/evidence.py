"""A trained tagger as a source of evidence for the audit's word checks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from seensaid.base.progress import log
from seensaid.data import Dataset
from seensaid.tagger.loading import LoadedTagger


class AuditTagger:
    def __init__(self, tagger: LoadedTagger) -> None:
        assert tagger.folder is not None
        self._tagger, self._has_warned = tagger, False
        self.encoder, self.vocabulary = tagger.encoder, tagger.vocabulary
        self.fingerprint = tagger.folder.fingerprint()
        self.usual: np.ndarray = tagger.network.usual.cpu().numpy()

    def logits(self, dataset: Dataset, images: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        features, network = self.encoder.some_images(dataset, grid=True), self._tagger.network
        features = features.take(features.rows_of(images))
        source, familiar = self._tagger.source(features), network.was_trained_on(features.keys)
        if familiar.any() and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The tagger was trained on %d of these images, and does not judge them.", familiar.sum()
            )

        @torch.no_grad()
        def of(rows: np.ndarray) -> np.ndarray:
            logits = network(source[rows])
            # Only the robust tagger is trained to see what captions leave out.
            seen = (
                logits.seen
                if network.settings.method == "robust"
                else torch.full_like(logits.seen, torch.nan)
            )
            both = torch.stack([network.word_evidence(logits), seen]).cpu().numpy()
            return np.where(familiar[rows, None], np.nan, both)

        return of
