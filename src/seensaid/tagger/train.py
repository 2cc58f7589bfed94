"""Training a tagger."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.cleaning.training_data import TrainingData
from seensaid.language.vocabulary import caption_terms, commonest
from seensaid.tagger.model import Design
from seensaid.tagger.preparation import caption_task
from seensaid.tagger.task import TaggerTask, schedule_of
from seensaid.training import ModelFolder, SavedModel
from seensaid.training.encoded import fingerprint
from seensaid.training.options import FeatureOptions, RunOptions

_ENOUGH_IMAGES = 3
_RARE_WORDS_NAMED = 12


@dataclass(frozen=True, kw_only=True)
class TaggerOptions:
    design: Design
    is_relevance_given: bool
    words: int
    tune_trunk: bool

    def __post_init__(self) -> None:
        require_range("words", self.words, 1)

    def train(self, data: TrainingData, features: FeatureOptions, run: RunOptions) -> Path:
        schedule, folder = run.schedule(schedule_of(self.design.method)), ModelFolder(run.out)
        folder.claim(run.overwrite)
        splits, reviewed = data.read(run.seed, weighs_pairs=self.design.method == "robust")
        folder.protect(splits.whole, splits.validation)
        vocabulary = commonest(caption_terms(splits.whole), self.words)
        if not vocabulary:
            raise InputError(f"{splits.whole.label}: its captions hold no words. Check --caption-column.")
        encoder = features.encoder()
        train, validation = splits.encode(encoder)

        _warn_of_rare_words(vocabulary, (train.word_counts(vocabulary) > 0).sum(0))
        identity = (
            fingerprint(train, validation)
            + " tuned" * self.tune_trunk
            + (reviewed.fingerprint() if reviewed else "")
        )

        def prepared(design: Design) -> tuple[TaggerTask, SavedModel]:
            task = caption_task(design, vocabulary, train, validation, self.tune_trunk, run.seed, reviewed)
            signature, settings = asdict(encoder.signature), task.model.settings.stored()
            return task, SavedModel(
                kind="tagger", signature=signature, settings=settings, vocabulary=vocabulary
            )

        task, saved = prepared(self.design)
        if self.design.relevance == "size" and not (self.is_relevance_given or run.overwrite):
            # A checkpoint of version 1 began with the paper's relevance, unless it names another.
            settings = replace(task.model.settings, relevance="image").stored()
            earlier = folder.checkpoint(replace(saved, settings=settings), schedule, identity, run.overwrite)
            if earlier.is_resumable():
                log.info("This run began with --relevance image, and goes on with it.")
                task, saved = prepared(replace(self.design, relevance="image"))
        folder.train(task, schedule, saved, data=identity, overwrite=run.overwrite)
        return folder.path


def _warn_of_rare_words(vocabulary: list[str], images: np.ndarray) -> None:
    if rare := [vocabulary[word] for word in np.flatnonzero(images < _ENOUGH_IMAGES)]:
        named = ", ".join(rare[:_RARE_WORDS_NAMED]) + ", …" * (len(rare) > _RARE_WORDS_NAMED)
        log.warning(
            "%d words are said of under %d images, too few to learn: %s", len(rare), _ENOUGH_IMAGES, named
        )
