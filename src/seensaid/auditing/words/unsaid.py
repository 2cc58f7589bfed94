"""What is seen in an image and named by none of its captions."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from seensaid.auditing.words.classifier import Features
from seensaid.auditing.words.evidence import Evidence
from seensaid.auditing.words.scoring import ClaimScorer
from seensaid.findings.record import Unsaid, rounded

_MOST_PER_IMAGE = 8


def candidate_features(scorer: ClaimScorer) -> Features:
    """A row for each candidate of each image."""
    columns, evidence = scorer.evidence.candidates, scorer.evidence.of_candidates
    # The more captions leave a thing out, the less likely it is to be there.
    captions = np.log(scorer.captions_per_image).repeat(columns.shape[1]).astype(np.float32)
    return {"captions": np.column_stack([captions, scorer.evidence.likeness.ravel()])} | scorer.presence(
        Evidence(*(each.ravel() for each in evidence)), columns.ravel()
    )


def seen_inputs(scorer: ClaimScorer) -> np.ndarray:
    """[images, candidates, 5]: the open-vocabulary logit, the object head's, two priors and a constant."""
    features, objects = candidate_features(scorer), scorer.evidence.of_candidates.objects
    by_words = scorer.batch.context.calibration.presence_classifier.logits(features)
    inputs = np.column_stack([by_words, objects.ravel(), features["captions"], np.ones(objects.size)])
    return inputs.reshape(*objects.shape, inputs.shape[1])


def _seen(scorer: ClaimScorer) -> np.ndarray:
    """The probability that each candidate is there, or 0 where that is too low to list it."""
    calibration, columns = scorer.batch.context.calibration, scorer.evidence.candidates
    inputs = seen_inputs(scorer)
    seen = expit(inputs[..., 0])
    seen = np.where(scorer.is_visible[columns] & (seen > calibration.seen_above), seen, 0)
    if head := calibration.object_head:
        by_class = expit(inputs @ head.calibration.seen_weights)
        by_class = np.where(by_class <= head.calibration.seen_above, 0, by_class)
        is_judged = ~np.isnan(by_class) & (scorer.linked.breadth[columns] >= 0)
        seen = np.where(is_judged, by_class, np.fmin(seen, by_class))
    return np.where(columns >= 0, seen, 0)


def unsaid_things(scorer: ClaimScorer) -> list[list[Unsaid]]:
    """For each image, one word for each thing, the likeliest to be said first."""
    seen, columns, evidence = _seen(scorer), scorer.evidence.candidates, scorer.evidence.of_candidates
    # Misra et al.'s P(said) = relevance × P(seen). Without the head, the dataset's own captions estimate it.
    in_dataset = np.square((scorer.space.ridge.mean_target[columns] + evidence.context).clip(0, 1))
    said = np.minimum(seen, np.where(np.isnan(evidence.mention), in_dataset, expit(evidence.mention)))
    listed = np.unique(columns[seen > 0])
    terms = [scorer.vocabulary.terms[column] for column in listed]
    related = scorer.space.relations.of(terms, scorer.space.meanings(scorer.vocabulary)[listed])
    names = dict(zip(listed.tolist(), related.named, strict=True))
    things: list[list[Unsaid]] = [[] for _ in columns]
    for image, found in enumerate(things):
        probable, chosen = np.flatnonzero(seen[image]), list[int]()
        for each in sorted(probable, key=lambda each: (-said[image, each], -seen[image, each])):
            column = int(columns[image, each])
            if len(found) < _MOST_PER_IMAGE and not names[column][chosen].any():
                chosen.append(column)
                word = scorer.vocabulary.terms[column].word
                found.append(
                    Unsaid(word=word, seen=rounded(seen[image, each]), said=rounded(said[image, each]))
                )
    return things
