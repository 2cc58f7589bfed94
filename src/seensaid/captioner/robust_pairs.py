"""The training pairs of the robust method: weighted by pair and by word, with rejected captions re-paired."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from seensaid.auditing.assessment import Assessor
from seensaid.auditing.constants import shipped_constants
from seensaid.auditing.rematching import repair
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import Vocabulary
from seensaid.tagger.loading import LoadedTagger
from seensaid.training.encoded import EncodedPairs


def robust_pairs(
    train: EncodedPairs,
    tokens: Sequence[Sequence[str]],
    vocabulary: Vocabulary,
    tagger: LoadedTagger | None,
    seed: int,
) -> TrainingPairs:
    assessor = Assessor(train, shipped_constants(), seed)
    if not assessor.pairs.calibration.can_judge:
        log.warning("This backbone cannot tell which of these captions fit their images, so all count alike.")
        return TrainingPairs(train.dataset.image_index, [vocabulary.encode(each) for each in tokens])
    match, chosen = assessor.pairs.match, repair(assessor.pairs)
    if len(chosen.captions) == 0:
        raise InputError(
            f"{train.dataset.label}: no caption fits any image. Audit it, or pass --method plain."
        )
    words = assessor.words(tagger, keep=())
    train.encoder.unload()
    found, reliability = words.found, 1 - words.wrong(assessor.constants.judge, match)
    bounds = np.searchsorted(found.pairs, np.arange(len(match) + 1))
    weights = []
    for pair, weight, moved in zip(chosen.captions, chosen.weights, chosen.moved, strict=True):
        caption = assessor.caption_of(pair)
        # A moved caption's words were judged against the image that it has left.
        judged = () if moved else range(bounds[pair], bounds[pair + 1])
        trusted = {
            part: reliability[n]
            for n in judged
            for part in caption[found.starts[n] : found.ends[n]].lower().split()
        }
        weights += [weight * trusted.get(token, 1.0) for token in tokens[pair]] + [weight]
    log.info(
        "About %.0f%% of the pairs are mismatched; %d captions were re-paired",
        100 * (1 - match.mean()),
        chosen.moved.sum(),
    )
    labels = [vocabulary.encode(tokens[pair]) for pair in chosen.captions]
    return TrainingPairs(assessor.first_images[chosen.images], labels, np.array(weights))
