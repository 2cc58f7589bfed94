"""CIDEr-D on token ids, as the second stage's reward, with references that are trusted word by word."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from seensaid.captioner.vocabulary import PAD
from seensaid.metrics.cider import SIGMA
from seensaid.metrics.statistics import ratio

_ORDERS = 4
_BITS = 15  # Four ids of the largest vocabulary make one 64-bit key.


class RewardWeights(NamedTuple):
    """How far a batch's captions count as references."""

    words: Tensor
    """[captions, length]: ε."""
    captions: Tensor
    """Each caption's weight among its image's references."""
    guesses: Tensor | None = None
    """[captions, length]: the words that take what is left of each label's weight."""


class _Vectors(NamedTuple):
    """Sparse tf-idf vectors, one for each order of each sentence."""

    vector: np.ndarray
    """sentence × 4 + order − 1"""
    gram: np.ndarray
    weight: np.ndarray

    def norms(self, sentences: int) -> np.ndarray:
        return np.sqrt(np.bincount(self.vector, self.weight**2, sentences * _ORDERS)).reshape(-1, _ORDERS)


class CiderReward:
    """The end token is a word like any other, so a caption that stops at "with a" loses its last n-grams."""

    def __init__(self, training_set: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """`training_set` yields images and their padded captions, with no image in two parts."""
        images, held = 0, []
        for owners, labels in training_set:
            keys = _keys(labels)
            real = np.nonzero(keys)
            grams, local = np.unique(keys[real], return_inverse=True)
            held.append(grams[np.unique(owners[real[0]] * len(grams) + local) % len(grams)])
            images += len(np.unique(owners))
        self._grams, frequencies = np.unique(np.concatenate(held), return_counts=True)
        self._rarities, self._rarest = np.log(images / frequencies), np.log(images)

    def __call__(self, samples: Tensor, labels: Tensor, owners: Tensor, weights: RewardWeights) -> np.ndarray:
        """Score `samples` [images, draws, length] against the `labels` whose `owners` they are."""
        images, draws, _ = samples.shape
        drawn, written, owner = (each.cpu().numpy() for each in (samples.flatten(0, 1), labels, owners))
        epsilon = _gram_means(weights.words.float().cpu().numpy())
        keys, counts = _keys(written), epsilon
        if weights.guesses is not None:  # Eq. 8
            keys = np.concatenate([keys, _keys(weights.guesses.cpu().numpy())], axis=-1)
            counts = np.concatenate([epsilon, 1 - epsilon], axis=-1)
        drawn_keys = _keys(drawn)
        grams = np.unique(np.concatenate([keys.ravel(), drawn_keys.ravel()]))
        ours, theirs = (
            self._vectors(drawn_keys, np.ones(drawn_keys.shape), grams),
            self._vectors(keys, counts, grams),
        )

        # A slot is an n-gram of one image. Each reference's n-grams meet all of that image's draws at once.
        sentence = ours.vector // _ORDERS
        places = np.concatenate([sentence // draws, owner[theirs.vector // _ORDERS]]) * len(grams)
        slots = np.unique(places + np.concatenate([ours.gram, theirs.gram]), return_inverse=True)[1]
        table = np.zeros((draws, len(slots)))
        table[sentence % draws, slots[: len(sentence)]] = ours.weight
        overlaps = np.minimum(table[:, slots[len(sentence) :]], theirs.weight) * theirs.weight
        products = np.stack([np.bincount(theirs.vector, each, len(owner) * _ORDERS) for each in overlaps])

        candidates = owner * draws + np.arange(draws)[:, None]
        norms = ours.norms(len(drawn))[candidates] * theirs.norms(len(owner))
        gaps = (drawn != PAD).sum(1)[candidates] - (written != PAD).sum(1)
        similarity = ratio(products.reshape(norms.shape), norms).mean(-1) * np.exp(
            -(gaps**2) / (2 * SIGMA**2)
        )
        of_captions = weights.captions.cpu().numpy()
        totals = np.bincount(candidates.ravel(), (similarity * of_captions).ravel(), images * draws)
        # An image whose few references are all doubted has little to teach, and keeps a small reward.
        return (
            10 * totals.reshape(images, draws) / np.bincount(owner, of_captions, images).clip(min=1)[:, None]
        )

    def _vectors(self, keys: np.ndarray, counts: np.ndarray, grams: np.ndarray) -> _Vectors:
        real = np.nonzero(keys)
        cells = (real[0] * _ORDERS + real[1]) * len(grams) + np.searchsorted(grams, keys[real])
        cells, repeats = np.unique(cells, return_inverse=True)
        vector, gram = np.divmod(cells, len(grams))
        known = np.searchsorted(self._grams, grams).clip(max=len(self._grams) - 1)
        rarities = np.where(self._grams[known] == grams, self._rarities[known], self._rarest)
        return _Vectors(vector, gram, np.bincount(repeats, counts[real]) * rarities[gram])


def _windows(values: np.ndarray) -> np.ndarray:
    """[sentences, length] to [sentences, 4, length]: each position's value, and the three that follow."""
    padded = np.pad(values, ((0, 0), (0, _ORDERS - 1)))
    return np.lib.stride_tricks.sliding_window_view(padded, values.shape[1], axis=1)


def _keys(tokens: np.ndarray) -> np.ndarray:
    """A number for the n-gram of each order that starts at each position, or 0 where there is none."""
    windows = _windows(tokens.astype(np.int64))
    return np.where(windows != PAD, (windows << _BITS * np.arange(_ORDERS)[:, None]).cumsum(1), 0)


def _gram_means(epsilon: np.ndarray) -> np.ndarray:
    """εⁿ: the mean over each n-gram's words."""
    return _windows(epsilon).cumsum(1) / np.arange(1, _ORDERS + 1)[:, None]
