"""Training a tagger."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import numpy as np

from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log
from seensaid.base.team import together
from seensaid.data import DataSource, ReadOptions
from seensaid.data.words import caption_terms, commonest
from seensaid.features import Encoder
from seensaid.tagger.model import Design
from seensaid.tagger.preparation import caption_task
from seensaid.tagger.task import schedule_of
from seensaid.training import ModelFolder, SavedModel
from seensaid.training.encoded import fingerprint
from seensaid.training.splits import Splits

_ENOUGH_IMAGES = 3
_RARE_WORDS_NAMED = 12


@together()
def train_tagger(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    method: str = "robust",
    head: str = "noisy-or",
    relevance: str = "image",
    tune_trunk: bool = False,
    words: int = defaults.TAGGER_WORDS,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    backbone: str = defaults.BACKBONE,
    grid: int = defaults.GRID,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    images: StrPath | None = None,
    split: str | None = None,
    val_split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> Path:
    """Train a tagger of the commonest `words`, and return its folder. The same call resumes a stopped run."""
    design = Design(method=method, head=head, relevance=relevance)
    require_range("words", words, 1)
    schedule = schedule_of(method).adjusted(epochs, batch_size, learning_rate, seed)
    folder = ModelFolder(out)
    folder.claim(overwrite)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    splits = Splits.read(data, val, options, val_split, seed)
    folder.protect(splits.whole, splits.validation)
    vocabulary = commonest(caption_terms(splits.whole), words)
    if not vocabulary:
        raise InputError(f"{splits.whole.label}: its captions hold no words. Check --caption-column.")
    encoder = Encoder(backbone, grid=grid, precision=precision, device=device, cache=cache)
    train, validation = splits.encode(encoder)

    _warn_of_rare_words(vocabulary, (train.word_counts(vocabulary) > 0).sum(0))
    task = caption_task(design, vocabulary, train, validation, tune_trunk, seed)
    settings = task.model.settings.stored()
    saved = SavedModel(
        kind="tagger", signature=asdict(encoder.signature), settings=settings, vocabulary=vocabulary
    )
    folder.train(
        task,
        schedule,
        saved,
        data=fingerprint(train, validation) + " tuned" * tune_trunk,
        overwrite=overwrite,
    )
    return folder.path


def _warn_of_rare_words(vocabulary: list[str], images: np.ndarray) -> None:
    if rare := [vocabulary[word] for word in np.flatnonzero(images < _ENOUGH_IMAGES)]:
        named = ", ".join(rare[:_RARE_WORDS_NAMED]) + ", …" * (len(rare) > _RARE_WORDS_NAMED)
        log.warning(
            "%d words are said of under %d images, too few to learn: %s", len(rare), _ENOUGH_IMAGES, named
        )
