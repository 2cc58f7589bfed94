"""The papers' metrics for a trained model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset
from seensaid.data.objects import read_category_words, read_objects
from seensaid.metrics import average_precision
from seensaid.training import ModelFolder
from seensaid.workflows.encoded import EncodedPairs
from seensaid.workflows.models import LoadedCaptioner, LoadedTagger, load_captioner, load_tagger
from seensaid.workflows.prediction import MOST_BEAMS
from seensaid.workflows.scoring import score_captions

# A class in fewer images than this has too noisy an average precision to count.
_LEAST_IMAGES_OF_A_CLASS = 5


def evaluate(
    model: StrPath,
    data: DataSource,
    *,
    objects: StrPath | None = None,
    category_words: StrPath | None = None,
    beams: int = defaults.BEAMS,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> dict[str, Any]:
    """Measure a model against a dataset's captions. All figures are fractions, and high is good.

    A captioner gets what `score` returns. A tagger gets `word_map`, of `said` against the captions, and
    with true `objects` and their `category_words` also `presence_map`, of `seen` against those objects.
    """
    require_range("beams", beams, 1, MOST_BEAMS)
    if (objects is None) != (category_words is None):
        raise InputError("--objects and --category-words go together. Give both, or neither.")
    kind = ModelFolder(model).describe().kind
    if kind == "captioner" and objects is not None:
        raise InputError(f"{model} is a captioner, and --objects measures a tagger. Leave it out.")
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = read_dataset(data, options)
    if kind == "captioner":
        captioner = load_captioner(model, device=device, cache=cache, backbone=backbone)
        return _evaluate_captioner(captioner, dataset, beams)
    tagger = load_tagger(model, device=device, cache=cache, backbone=backbone)
    return _evaluate_tagger(tagger, dataset, objects, category_words)


def _evaluate_captioner(loaded: LoadedCaptioner, dataset: Dataset, beams: int) -> dict[str, Any]:
    encoded = EncodedPairs.encode(loaded.encoder, dataset, grid=True)
    result = score_captions(list(loaded.captioner.captions(encoded.source(), beams)), encoded.dataset)
    return {"kind": "captioner", **result, "beams": beams}


def _evaluate_tagger(
    tagger: LoadedTagger, dataset: Dataset, objects: StrPath | None, category_words: StrPath | None
) -> dict[str, Any]:
    labels = None if objects is None else read_objects(Path(objects), dataset)
    names = {} if category_words is None else read_category_words(Path(category_words))
    encoded = EncodedPairs.encode(tagger.encoder, dataset, grid=True)
    seen, said = (logits.numpy() for logits in tagger.network.predict_all(encoded.source()))
    truth = encoded.word_counts(tagger.vocabulary).toarray() > 0
    if not truth.any():
        raise InputError(f"{dataset.label} uses none of this tagger's words. Check --caption-column.")
    result = {
        "kind": "tagger",
        "images": len(seen),
        "words": int(truth.any(0).sum()),
        "word_map": float(np.nanmean(average_precision(said, truth))),
    }
    if labels is None:
        return result
    present = labels.present[encoded.features.images]
    naming = np.array([np.isin(tagger.vocabulary, names.get(each, [])) for each in labels.classes])
    graded = naming.any(-1) & (present.sum(0) >= _LEAST_IMAGES_OF_A_CLASS)
    if not graded.any():
        raise InputError(
            f"No class in {objects} is in {_LEAST_IMAGES_OF_A_CLASS} images and has a word in "
            f"{category_words} that the tagger knows. Check that the files belong together."
        )
    # A class is as present as the most present of its words (Misra et al., §4.1.3).
    classes = np.stack([seen[:, words].max(1) for words in naming[graded]], axis=1)
    presence = float(average_precision(classes, present[:, graded]).mean())
    return result | {"categories": int(graded.sum()), "presence_map": presence}
