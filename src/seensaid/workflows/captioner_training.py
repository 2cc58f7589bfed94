"""Training a captioner."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path

from seensaid.base import defaults
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.captioner.architectures import ARCHITECTURES, Shape
from seensaid.captioner.methods import METHODS
from seensaid.captioner.model import Captioner, CaptionerSettings
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.task import SCHEDULE, CaptionerTask, References
from seensaid.captioner.vocabulary import Vocabulary, caption_tokens
from seensaid.data import DataSource, ReadOptions
from seensaid.features import Encoder
from seensaid.training import ModelFolder, SavedModel, seeded
from seensaid.workflows.encoded import fingerprint, visual_source
from seensaid.workflows.models import load_tagger
from seensaid.workflows.robust import robust_pairs
from seensaid.workflows.splits import Splits


def train_captioner(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    arch: str = "puret",
    size: str = "small",
    method: str = "robust",
    tagger: StrPath | None = None,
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
    """Train a captioner and return its folder, `out`. The same call resumes a run that was stopped.

    A `tagger` trained on other images helps the robust method to weigh words. The `lstm` architecture reads
    a tagger's word probabilities: it takes that tagger's backbone, and keeps a copy of it.
    """
    settings = CaptionerSettings(arch=arch, size=size, method=method)
    reads_tags = ARCHITECTURES[arch].reads_tags
    if reads_tags and tagger is None:
        raise InputError(
            f"--arch {arch} reads a tagger's words. Run `seensaid train tagger`, and add --tagger."
        )
    if reads_tags and (backbone, grid, precision) != (defaults.BACKBONE, defaults.GRID, "auto"):
        raise InputError(
            f"--arch {arch} uses its tagger's --backbone, --grid and --precision. Leave them out."
        )
    if tagger is not None and not (reads_tags or METHODS[method].weighs_pairs):
        raise InputError(f"--method {method} has no use for --tagger. Leave it out, or use --method robust.")
    advisor = None if tagger is None else load_tagger(tagger, device=device, cache=cache)
    schedule = SCHEDULE.adjusted(epochs, batch_size, learning_rate, seed)
    folder = ModelFolder(out)
    folder.claim(overwrite)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    splits = Splits.read(data, val, options, val_split, seed)
    reader = advisor if reads_tags else None
    encoder = (
        reader.encoder
        if reader
        else Encoder(backbone, grid=grid, precision=precision, device=device, cache=cache)
    )
    train, validation = splits.encode(encoder)

    tokens = [caption_tokens(caption) for caption in train.dataset.captions.to_pylist()]
    vocabulary = Vocabulary.build(tokens)
    if METHODS[method].weighs_pairs:
        pairs = robust_pairs(train, tokens, vocabulary, advisor, seed)
    else:
        pairs = TrainingPairs(train.dataset.image_index, [vocabulary.encode(each) for each in tokens])
    inputs = reader.word_probabilities if reader else partial(visual_source, encoder)
    source = inputs(train.features)
    pooled_width, grid_width = source.widths
    shape = Shape(pooled_width=pooled_width, grid_width=grid_width, grid_side=grid, words=len(vocabulary))
    with seeded(seed):
        captioner = Captioner(settings, shape, vocabulary, max_words=pairs.longest)
    references = References(inputs(validation.features), validation.references()) if validation else None
    saved = SavedModel(
        kind="captioner",
        signature=asdict(encoder.signature),
        settings=captioner.stored_settings(),
        vocabulary=vocabulary.words,
    )
    task = CaptionerTask(captioner, source, pairs, references)
    folder.train(
        task,
        schedule,
        saved,
        data=fingerprint(train, validation) + (ModelFolder(tagger).fingerprint() if tagger else "None"),
        overwrite=overwrite,
        tagger=ModelFolder(tagger) if tagger and reads_tags else None,
    )
    return folder.path
