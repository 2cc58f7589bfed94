"""From encoded pairs to a tagger that is ready to train."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from seensaid.auditing.training_scores import PairScores, audit_for_training
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log
from seensaid.data import Dataset
from seensaid.data.objects import read_objects
from seensaid.features import Encoder, ImageFeatures
from seensaid.features.cells import CellReader
from seensaid.features.towers import ImageTower
from seensaid.findings.record import WRONG_WORD_BELOW
from seensaid.language import ENGLISH
from seensaid.language.vocabulary import Mentions
from seensaid.syntax import looks_like_tags
from seensaid.tagger import RobustTagger, build_tagger
from seensaid.tagger.images import TaggedImages
from seensaid.tagger.loading import LoadedTagger
from seensaid.tagger.model import Design, Tagger, TaggerSettings
from seensaid.tagger.negatives import NEGATIVE_NOUNS
from seensaid.tagger.task import TaggerTask, schedule_of
from seensaid.tagger.text_side import word_vectors
from seensaid.tagger.tuning import TunedSource
from seensaid.training import fit, seeded
from seensaid.training.encoded import EncodedPairs

# Matching that is learned from the data doubts the unusual among clean pairs: 4%, or 12% of a tiny set.
_LEAST_NOISY_SHARE = 0.2


def caption_task(
    design: Design,
    vocabulary: list[str],
    train: EncodedPairs,
    validation: EncodedPairs | None,
    tune_trunk: bool,
    seed: int,
    reviewed: PairScores | None = None,
) -> TaggerTask:
    encoder, is_robust = train.encoder, design.method == "robust"
    pooled_width, grid_width = train.source().widths
    settings = TaggerSettings(
        **vars(design),
        words=len(vocabulary),
        pooled_width=pooled_width,
        grid_width=grid_width,
        training_images=len(train.features),
        negatives=len(NEGATIVE_NOUNS)
        if is_robust and not tune_trunk and CellReader.supports(encoder.backbone)
        else 0,
    )
    trunk = ImageTower(encoder.backbone) if tune_trunk else None
    with seeded(seed):
        tagger = _untrained(settings, vocabulary, encoder, _sentences(train))

        def tagged(
            pairs: EncodedPairs, terms: Iterable[Sequence[str]], weights: np.ndarray | None = None
        ) -> TaggedImages:
            images = pairs.dataset.image_index
            counts = Mentions.find(terms, vocabulary).by_image(images, len(pairs.features), weights)
            source = TunedSource.of(pairs, trunk) if trunk else tagger.source(pairs.features).kept_on_device()
            return TaggedImages(source, counts, np.bincount(images, weights))

        if reviewed:
            scores = reviewed.of(train.dataset)
            images = tagged(train, map(_without_wrong_words, train.terms, scores.words), scores.match)
        else:
            images = tagged(train, train.terms, _pair_weights(train, seed) if is_robust else None)
        return TaggerTask(
            tagger.network, images, tagged(validation, validation.terms) if validation else None, trunk
        )


def fit_to_true_labels(
    like: LoadedTagger, dataset: Dataset, objects: StrPath, classes: list[str], tested: ImageFeatures
) -> Tagger:
    """The same head on the same features, taught `classes` by labels that leave nothing out.

    It never trains on an image that it will be `tested` on.
    """
    labels, settings = read_objects(Path(objects), dataset), like.network.settings
    features = like.encoder.images(dataset, grid=True)
    features = features.take(np.flatnonzero(~np.isin(features.keys, tested.keys)))
    if len(features) == 0:
        raise InputError(
            f"{dataset.label} has only the images that are evaluated. Give training data as --ceiling."
        )
    present = labels.present[features.images] @ np.equal.outer(labels.classes, classes)
    images = TaggedImages(
        like.source(features), csr_array(present.astype(np.float32)), np.ones(len(features))
    )
    method = "robust" if settings.method == "robust" else "plain"
    settings = replace(
        settings,
        negatives=settings.negatives and len(NEGATIVE_NOUNS),
        method=method,
        relevance="image",
        words=len(classes),
    )
    log.info("Training on the true labels of %s", objects)
    with seeded(0):
        tagger = _untrained(settings, classes, like.encoder, ()).network
    fit(TaggerTask(tagger, images, None), schedule_of(method))
    return tagger


def _untrained(
    settings: TaggerSettings, words: list[str], encoder: Encoder, sentences: Iterable[Sequence[str]]
) -> LoadedTagger:
    tagger = build_tagger(settings)
    if isinstance(tagger, RobustTagger):
        lemmas = [ENGLISH.noun_key(word) for word in words]
        tagger.lemmas.copy_(torch.from_numpy(np.unique(lemmas, return_inverse=True)[1]))
        if tagger.text:
            tagger.text.words.copy_(word_vectors(words, sentences, encoder.texts))
            tagger.text.negatives.copy_(word_vectors(NEGATIVE_NOUNS, (), encoder.texts))
            encoder.unload()
    return LoadedTagger(tagger, words, encoder)


def _pair_weights(train: EncodedPairs, seed: int) -> np.ndarray | None:
    """From the dataset alone: encoding every caption would take several times as long as training."""
    pairs = audit_for_training(train, seed, words=False, use_text_tower=False)[1]
    if not pairs.is_informative or 1 - pairs.match.mean() < _LEAST_NOISY_SHARE:
        return None
    log.info("About %.0f%% of the pairs seem mismatched, and count for less", 100 * (1 - pairs.match.mean()))
    return pairs.match


def _without_wrong_words(terms: Sequence[str], reliability: dict[str, float]) -> list[str]:
    return [
        term for term in terms if any(reliability.get(part, 1) >= WRONG_WORD_BELOW for part in term.split())
    ]


def _sentences(pairs: EncodedPairs) -> Iterable[list[str]]:
    """Tags that stand side by side make no phrase."""
    if pairs.dataset.is_tag_list:
        return ()
    captions = zip(pairs.dataset.captions, pairs.terms, strict=True)
    return (terms for caption, terms in captions if not looks_like_tags(caption.as_py()))
