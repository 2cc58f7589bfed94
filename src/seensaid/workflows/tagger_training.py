"""Training a tagger."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from seensaid.base import defaults
from seensaid.base.choices import require_choice, require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log
from seensaid.data import DataSource, ReadOptions
from seensaid.data.words import caption_terms, commonest
from seensaid.features import Encoder
from seensaid.tagger.model import METHODS, Tagger, TaggerSettings
from seensaid.tagger.task import SCHEDULE, TaggedImages, TaggerTask
from seensaid.training import ModelFolder, SavedModel, seeded
from seensaid.workflows.encoded import fingerprint
from seensaid.workflows.splits import Splits

_ENOUGH_IMAGES = 3
_RARE_WORDS_NAMED = 12


def train_tagger(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    method: str = "latent",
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
    require_choice("method", method, METHODS)
    require_range("words", words, 1)
    schedule = SCHEDULE.adjusted(epochs, batch_size, learning_rate, seed)
    folder = ModelFolder(out)
    folder.claim(overwrite)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    splits = Splits.read(data, val, options, val_split, seed)
    vocabulary = commonest(caption_terms(splits.whole), words)
    if not vocabulary:
        raise InputError(f"{splits.whole.label}: its captions hold no words. Check --caption-column.")
    encoder = Encoder(backbone, grid=grid, precision=precision, device=device, cache=cache)
    train, validation = splits.encode(encoder)

    tagged = TaggedImages(train.source(), train.word_counts(vocabulary))
    _warn_of_rare_words(vocabulary, (tagged.counts > 0).sum(0))
    pooled_width, grid_width = tagged.source.widths
    settings = TaggerSettings(
        method=method,
        words=len(vocabulary),
        pooled_width=pooled_width,
        grid_width=grid_width,
        training_images=len(train.features),
    )
    with seeded(seed):
        tagger = Tagger(settings)
    tagger.training_images.copy_(torch.from_numpy(train.features.keys[:, None].view(np.uint8)))
    held_out = TaggedImages(validation.source(), validation.word_counts(vocabulary)) if validation else None
    saved = SavedModel(
        kind="tagger", signature=asdict(encoder.signature), settings=asdict(settings), vocabulary=vocabulary
    )
    task = TaggerTask(tagger, tagged, held_out)
    folder.train(task, schedule, saved, data=fingerprint(train, validation), overwrite=overwrite)
    return folder.path


def _warn_of_rare_words(vocabulary: list[str], images: np.ndarray) -> None:
    if rare := [vocabulary[word] for word in np.flatnonzero(images < _ENOUGH_IMAGES)]:
        named = ", ".join(rare[:_RARE_WORDS_NAMED]) + ", …" * (len(rare) > _RARE_WORDS_NAMED)
        log.warning(
            "%d words are said of under %d images, too few to learn: %s", len(rare), _ENOUGH_IMAGES, named
        )
