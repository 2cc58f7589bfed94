"""Tags with no trained model, from the vocabulary and the mention head that the audit ships."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.calibration import probabilities
from seensaid.auditing.claims.scorers.word_logits import WordScorer
from seensaid.auditing.context import Context
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.base.errors import InputError
from seensaid.data import Dataset
from seensaid.features import ImageFeatures
from seensaid.features.search import chunks, unit
from seensaid.findings.record import rounded
from seensaid.tagger.prediction import LEAST_TAGS, SEEN_ABOVE, Tag, TaggedImage


def tag_untrained(context: Context, dataset: Dataset, all_words: bool) -> Iterator[TaggedImage]:
    """The images are encoded before this returns, so that bad input is raised here and not in the loop."""
    if not context.calibration.is_own:
        raise InputError(
            "Only a calibrated backbone tags without a model. Leave out --backbone, or train one."
        )
    return _rows(context, dataset, context.encoder.images(dataset, grid=True), all_words)


def _rows(
    context: Context, dataset: Dataset, features: ImageFeatures, all_words: bool
) -> Iterator[TaggedImage]:
    reference = context.calibration.reference
    vocabulary = context.vocabulary((), lambda texts: unit(context.encoder.texts(texts)[:]))
    is_scene = reference.is_shown & [term.kind == "scene" for term in vocabulary.terms]
    offered = np.union1d(np.flatnonzero(all_words | is_scene), vocabulary.reportable)
    same = vocabulary.relations.of(vocabulary.terms, vocabulary.vectors).named
    first_pairs = np.unique(dataset.image_index, return_index=True)[1]
    for rows in chunks(len(features)):
        batch = Batch(context, dataset.take(first_pairs[features.images[rows]]), features.take(rows))
        logits = WordScorer(batch, vocabulary, Rescaling()).of_vocabulary()
        seen = probabilities(context.combiner.seen, logits.evidence()).reshape(len(batch.keys), -1)
        said = np.minimum(seen, logits.said)
        for image, row in zip(features.images[rows], batch.images, strict=True):
            ranked = offered[np.argsort(-seen[row, offered], kind="stable")].tolist()
            yield {
                "id": dataset.image_ids[image].as_py(),
                "image": dataset.image_names[image].as_py(),
                "tags": [
                    Tag(
                        word=vocabulary.terms[each].word,
                        seen=rounded(seen[row, each]),
                        said=rounded(said[row, each]),
                    )
                    for each in (ranked if all_words else _one_word_for_each(ranked, seen[row], same))
                ],
            }


def _one_word_for_each(ranked: list[int], seen: np.ndarray, same: np.ndarray) -> list[int]:
    chosen: list[int] = []
    for word in ranked:
        if len(chosen) >= LEAST_TAGS and seen[word] <= SEEN_ABOVE:
            break
        if not same[word, chosen].any():
            chosen.append(word)
    return chosen
