"""The training pairs of the robust method: weighted by pair and by word, with rejected captions re-paired."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from seensaid.auditing.training_scores import PairScores, audit_for_training, rematch_rejected
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import Vocabulary
from seensaid.tagger.evidence import AuditTagger
from seensaid.tagger.loading import LoadedTagger
from seensaid.training.encoded import EncodedPairs


def robust_pairs(
    train: EncodedPairs,
    tokens: Sequence[Sequence[str]],
    vocabulary: Vocabulary,
    tagger: LoadedTagger | None,
    seed: int,
    reviewed: PairScores | None = None,
) -> TrainingPairs:
    """With `reviewed`, the scores are a stored audit's, and only the re-pairing is computed here."""
    pipeline, scores = audit_for_training(
        train,
        seed,
        words=reviewed is None,
        tagger=AuditTagger(tagger) if tagger and reviewed is None else None,
    )
    scores = reviewed.of(train.dataset) if reviewed else scores
    if not scores.is_informative:
        log.warning("This backbone cannot tell which of these captions fit their images, so all count alike.")
        return TrainingPairs(train.dataset.image_index, [vocabulary.encode(each) for each in tokens])
    chosen = rematch_rejected(train, pipeline, scores.match)
    train.encoder.unload()
    if len(chosen.captions) == 0:
        raise InputError(
            f"{train.dataset.label}: no caption fits any image. Audit it, or pass --method plain."
        )
    weights = []
    for pair, weight, moved in zip(chosen.captions, chosen.weights, chosen.moved, strict=True):
        # A moved caption's words were judged against the image that it has left.
        reliability = {} if moved else scores.words[pair]
        weights += [weight * reliability.get(token, 1.0) for token in tokens[pair]] + [weight]
    log.info(
        "About %.0f%% of the pairs are mismatched; %d captions were re-paired",
        100 * (1 - scores.match.mean()),
        chosen.moved.sum(),
    )
    labels = [vocabulary.encode(tokens[pair]) for pair in chosen.captions]
    return TrainingPairs(chosen.images, labels, np.array(weights))
