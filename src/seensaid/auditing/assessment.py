"""Hands a dataset's features, and a tagger's output, to the trust layer as plain arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc
import torch

from seensaid.auditing.constants import Constants
from seensaid.auditing.learned import learn_pair_trust
from seensaid.auditing.margins import Pairing
from seensaid.auditing.occurrences import Occurrences, Terms, key_of
from seensaid.auditing.pairs import PairTrust
from seensaid.auditing.sight import PROMPT, TaggerView, TextView
from seensaid.auditing.words import WordTrust
from seensaid.base import defaults
from seensaid.base.progress import log
from seensaid.data.lexicon import is_function_word
from seensaid.data.words import Mentions, commonest
from seensaid.features.cells import CellReader
from seensaid.features.search import unit
from seensaid.training.encoded import EncodedPairs

_LEARNED_VOCABULARY = 2000


class Assessor:
    """Images with the same content count as one image, and captions that differ only in case as one text."""

    def __init__(self, encoded: EncodedPairs, constants: Constants, seed: int, use_text: bool = True) -> None:
        self.encoded, self.constants = encoded, constants
        dataset, backbone = encoded.dataset, encoded.encoder.backbone
        _, self.first_images, image_of = np.unique(
            encoded.features.keys, return_index=True, return_inverse=True
        )
        self._features = encoded.features.take(self.first_images)
        self.images = image_of[dataset.image_index]
        # By name as well, since any commit to the model's page changes its revision.
        self.is_calibrated = backbone.name == defaults.BACKBONE or backbone.revision == constants.revision
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(dataset.captions)).dictionary_encode()
        text_of, rng = texts.indices.to_numpy().astype(np.int64), np.random.default_rng(seed)
        if backbone.has_text and use_text:
            pairing = Pairing(
                self._features.pooled,
                encoded.encoder.texts(texts.dictionary.to_pylist()),
                self.images,
                text_of,
            )
            self.pairs = PairTrust(pairing, constants.scale if self.is_calibrated else None, rng)
        else:
            firsts = np.unique(text_of, return_index=True)[1]
            keys = [
                [key_of(term) for term in encoded.terms[pair] if not is_function_word(term)]
                for pair in firsts
            ]
            words = Mentions.find(keys, commonest(keys, _LEARNED_VOCABULARY) or [""]).matrix
            self.pairs = learn_pair_trust(self._features.pooled, words, self.images, text_of, rng)

    def caption_of(self, pair: int) -> str:
        return str(self.encoded.dataset.captions[pair].as_py())

    def words(self, tagger: Any | None, keep: Collection[str]) -> WordTrust:
        def captions() -> Iterator[str]:
            return (caption.as_py() for caption in self.encoded.dataset.captions)

        offered = tagger.vocabulary if tagger else []
        found = Occurrences.find(captions, self.encoded.dataset.is_tag_list, keep, offered)
        text = self._text_view(found.terms) if self.encoded.encoder.backbone.has_text else None
        view = self._tagger_view(tagger, found.terms) if tagger else None
        return WordTrust(found, self.pairs, self._features.pooled, text, view)

    def _text_view(self, terms: Terms) -> TextView:
        encoder, grid = self.encoded.encoder, self._features.grid
        cells: Callable[[np.ndarray], torch.Tensor] | None = None
        if grid is not None and CellReader.supports(encoder.backbone):
            reader = CellReader.of(encoder.backbone).to(encoder.device)
            cells = lambda images: reader(torch.from_numpy(grid[images]).to(encoder.device))  # noqa: E731
        words = unit(encoder.texts([PROMPT.format(word) for word in terms.words])[:])
        return TextView(encoder.texts, words, self._to_standard_scale, cells)

    def _to_standard_scale(self, cosines: np.ndarray) -> np.ndarray:
        """Stretch another backbone's cosines until its random and matching pairs lie where ours do."""
        if self.is_calibrated:
            return cosines
        matching, unrelated = (bell.mean for bell in self.constants.scale)
        chance = self.pairs.margins.chance
        typical = np.average(self.pairs.scores.cosine, weights=self.pairs.match + 1e-9)
        return unrelated + (cosines - chance) * (matching - unrelated) / max(float(typical - chance), 0.02)

    def _tagger_view(self, tagger: Any, terms: Terms) -> TaggerView:
        features = tagger.encoder.images(self.encoded.dataset, grid=True).take(self.first_images)
        source = tagger.source(features)
        familiar = tagger.network.was_trained_on(features.keys)
        if familiar.any():
            log.warning(
                "The tagger was trained on %d of these images, and does not judge them.", familiar.sum()
            )
        # Its vocabulary is commonest first, so a noun is read from the commoner of its two numbers.
        word_of = {key_of(word): index for index, word in reversed(list(enumerate(tagger.vocabulary)))}
        words = np.array([word_of.get(key, -1) for key in terms.column_of])

        @torch.no_grad()
        def look(images: np.ndarray) -> np.ndarray:
            network = tagger.network
            logits = network(source[images])
            seen = (
                logits.seen
                if network.settings.method == "robust"
                else torch.full_like(logits.seen, torch.nan)
            )
            both = torch.stack([network.word_evidence(logits), seen]).cpu().numpy()[..., words]
            return np.where(familiar[images, None] | (words < 0), np.nan, both)

        return TaggerView(look, np.where(words < 0, np.nan, tagger.network.usual.cpu().numpy()[..., words]))
