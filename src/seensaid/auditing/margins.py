"""How well a caption fits its image, next to how well each of them fits anything else.

A bare cosine is high for vivid captions and typical images whatever they are paired with. The margin
takes that out, and tells most strongly against a caption that fits some other image better.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from seensaid.features.search import Vectors, chunks, sample, top, unit

# Rivals come from a sample of this size, so the cost is linear in the number of pairs.
BANK = 8192

_RIVALS = 6
_CAPTION_SIDE = 0.7
# The softness of the maximum over rivals, in deviations of a random pair's cosine.
_SOFTNESS = 0.2


@dataclass(frozen=True)
class Pairing:
    """Distinct images and distinct texts in one space, and which of them the dataset pairs."""

    image_vectors: Vectors
    text_vectors: Vectors
    images: np.ndarray
    """Each pair's row in `image_vectors`."""
    texts: np.ndarray
    """Each pair's row in `text_vectors`."""

    def __len__(self) -> int:
        return len(self.images)

    def cosines(self, images: np.ndarray, texts: np.ndarray) -> np.ndarray:
        parts = (
            np.einsum(
                "nd,nd->n", unit(self.image_vectors[images[chunk]]), unit(self.text_vectors[texts[chunk]])
            )
            for chunk in chunks(len(images))
        )
        return np.concatenate([np.zeros(0, np.float32), *parts])

    def paired(self) -> csr_array:
        """[images, texts]"""
        shape = len(self.image_vectors), len(self.text_vectors)
        return csr_array((np.ones(len(self), bool), (self.images, self.texts)), shape=shape)


@dataclass(frozen=True)
class Rivals:
    """For each query, the candidates that fit it best among those that it is not paired with."""

    cosines: np.ndarray
    rows: np.ndarray

    @classmethod
    def find(cls, queries: Vectors, candidates: Vectors, paired: csr_array, bank: np.ndarray) -> Rivals:
        vectors, paired = unit(candidates[bank]), paired[:, bank]
        found = []
        for chunk in chunks(len(queries)):
            cosines = unit(queries[chunk]) @ vectors.T
            cosines[paired[chunk].nonzero()] = -np.inf
            found.append(top(cosines, _RIVALS))
        cosines, columns = map(np.concatenate, zip(*found, strict=True))
        return cls(cosines, bank[columns])

    def of(self, queries: np.ndarray, without: np.ndarray) -> np.ndarray:
        return np.where(self.rows[queries] == without[:, None], -np.inf, self.cosines[queries])


class Margins:
    def __init__(self, pairing: Pairing, rng: np.random.Generator) -> None:
        self.pairing = pairing
        images, texts, paired = pairing.image_vectors, pairing.text_vectors, pairing.paired()
        self.image_bank = sample(len(images), BANK, rng)
        self.rival_texts = Rivals.find(images, texts, paired, sample(len(texts), BANK, rng))
        self.rival_images = Rivals.find(texts, images, paired.T.tocsr(), self.image_bank)
        by_chance = pairing.cosines(rng.choice(pairing.images, 2000), rng.choice(pairing.texts, 2000))
        self.chance, self._softness = by_chance.mean(), max(_SOFTNESS * by_chance.std(), 1e-4)

    def of(
        self, images: np.ndarray, texts: np.ndarray, cosines: np.ndarray, owners: np.ndarray | None = None
    ) -> np.ndarray:
        """The margins of any pairs. `owners` adds a rival for each text: its cosine with its own image."""
        rival_images = self.rival_images.of(texts, without=images)
        if owners is not None:
            rival_images = np.column_stack([rival_images, owners])
        return self._margins(cosines, rival_images, self.rival_texts.of(images, without=texts))

    def of_new_texts(self, images: np.ndarray, vectors: Vectors) -> tuple[np.ndarray, np.ndarray]:
        """The margins and cosines of texts that the dataset lacks, each with one of its images."""
        texts = np.arange(len(images))
        pairing = Pairing(self.pairing.image_vectors, vectors, images, texts)
        rivals = Rivals.find(vectors, pairing.image_vectors, pairing.paired().T.tocsr(), self.image_bank)
        cosines = pairing.cosines(images, texts)
        return self._margins(cosines, rivals.cosines, self.rival_texts.cosines[images]), cosines

    def _margins(self, cosines: np.ndarray, rival_images: np.ndarray, rival_texts: np.ndarray) -> np.ndarray:
        caption_side, image_side = self._soft_maximum(rival_images), self._soft_maximum(rival_texts)
        return cosines - _CAPTION_SIDE * caption_side - (1 - _CAPTION_SIDE) * image_side

    def _soft_maximum(self, cosines: np.ndarray) -> np.ndarray:
        # Chance stands in where there is no rival at all, as when every image has the same caption.
        with_chance = np.column_stack([cosines, np.full(len(cosines), self.chance)])
        return self._softness * logsumexp(with_chance / self._softness, axis=1)
