"""The papers' metrics for a trained model."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.signatures import with_keywords
from seensaid.captioner.loading import load_any_captioner
from seensaid.captioner.prediction import MOST_BEAMS, evaluate_captioner
from seensaid.data import DataSource, ReadArguments, ReadOptions, read_dataset
from seensaid.metrics.results import CaptionerFigures, TaggerFigures
from seensaid.tagger.evaluation import Classes, evaluate_tagger
from seensaid.tagger.loading import load_tagger
from seensaid.training import ModelFolder


@with_keywords(ReadArguments)
def evaluate(
    model: StrPath,
    data: DataSource,
    *,
    objects: StrPath | None = None,
    category_words: StrPath | None = None,
    ceiling: DataSource | None = None,
    ceiling_objects: StrPath | None = None,
    beams: int = defaults.BEAMS,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> CaptionerFigures | TaggerFigures:
    """Measure a model against a dataset's captions. All figures are fractions, and high is good.

    A captioner gets what `score` returns. A tagger gets `word_map`, of `said` against the captions, and
    with true `objects` and their `category_words` also `presence_map`, of `seen` against those objects.
    Given training data as `ceiling` and its true `ceiling_objects`, the same head is also trained on those
    labels, and gives `ceiling_map`.
    """
    require_range("beams", beams, 1, MOST_BEAMS)
    if (objects is None) != (category_words is None):
        raise InputError("--objects and --category-words go together. Give both, or neither.")
    if (ceiling is None) != (ceiling_objects is None) or (ceiling is not None and objects is None):
        raise InputError("--ceiling needs --ceiling-objects and --objects. Give all three, or no ceiling.")
    kind = ModelFolder(model).describe().kind
    if kind == "captioner" and objects is not None:
        raise InputError(f"{model} is a captioner, and --objects measures a tagger. Leave it out.")
    options = ReadOptions(**read_arguments)
    dataset = read_dataset(data, options)
    if kind == "captioner":
        captioner = load_any_captioner(model, device=device, cache=cache, backbone=backbone)
        return evaluate_captioner(captioner, dataset, beams)
    tagger = load_tagger(model, device=device, cache=cache, backbone=backbone)
    classes = reference = None
    if objects is not None and category_words is not None:
        classes = Classes.read(objects, category_words, dataset, tagger.vocabulary)
    if ceiling is not None and ceiling_objects is not None:
        reference = read_dataset(ceiling, replace(options, split=None)), ceiling_objects
    return evaluate_tagger(tagger, dataset, classes, reference)
