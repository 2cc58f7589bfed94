"""A shared space for images and captions, learned from the pairs alone, for a backbone with no text side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from seensaid.auditing.matching.margins import Embedded
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.features.search import unit
from seensaid.language.vocabulary import Mentions, commonest

_VOCABULARY = 2000
_WIDTH = 192
_PENALTY = 100.0


@dataclass(frozen=True)
class TfIdf:
    vocabulary: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[Sequence[str]]) -> TfIdf:
        vocabulary = commonest(texts, _VOCABULARY) or [""]
        return cls(
            vocabulary, np.log((1 + len(texts)) / (1 + Mentions.find(texts, vocabulary).matrix.sum(0)))
        )

    def __call__(self, texts: Sequence[Sequence[str]]) -> csr_array:
        weighted = Mentions.find(texts, self.vocabulary).matrix @ diags_array(self.idf)
        return (diags_array(1 / np.sqrt(weighted.power(2).sum(1)).clip(min=1e-6)) @ weighted).astype(
            np.float32
        )


@dataclass(frozen=True)
class LearnedSpace:
    """Texts are their tf-idf, and images the tf-idf that a regression predicts, both in a small basis."""

    tf_idf: TfIdf
    basis: np.ndarray
    ridge: LeaveOneOutRidge

    @classmethod
    def fit(
        cls, tf_idf: TfIdf, images: Embedded, image_rows: np.ndarray, captions: csr_array, match: np.ndarray
    ) -> LearnedSpace:
        """`captions` is each pair's tf-idf, and counts as much as its `match`."""
        weights = np.bincount(image_rows, match + 1e-3)
        averaging = csr_array(((match + 1e-3) / weights[image_rows], (image_rows, np.arange(len(match)))))
        ridge = LeaveOneOutRidge.fit(*images, (averaging @ captions).astype(np.float32), weights, _PENALTY)
        basis = np.linalg.svd(ridge.coefficients, full_matrices=False)[2][:_WIDTH].T
        projected = replace(
            ridge,
            coefficients=ridge.coefficients @ basis,
            mean_target=ridge.mean_target @ basis,
            targets=csr_array(ridge.targets @ basis),
        )
        return cls(tf_idf, basis, projected)

    def images(self, images: Embedded) -> np.ndarray:
        return unit(self.ridge.predict(*images))

    def texts(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        return unit(self.tf_idf(texts) @ self.basis - self.ridge.mean_target)
