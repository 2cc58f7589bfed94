"""Running a trained model on images."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, refuse_existing
from seensaid.captioner.loading import load_captioner
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset, refuse_overwriting
from seensaid.data.lexicon import is_function_word
from seensaid.features import ImageFeatures
from seensaid.tagger.heat_maps import column_to_map, draw_heat_maps
from seensaid.tagger.loading import load_tagger

MOST_BEAMS = 64
_SEEN_ABOVE = 0.5
_LEAST_TAGS = 3


def tag(
    model: StrPath,
    data: DataSource,
    *,
    all_words: bool = False,
    heat_map: str | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield `{"id", "image", "tags"}` for each readable image, with its tags most surely seen first.

    A tag is `{"word", "seen", "said"}`: the probabilities that the thing is there, and that a caption names
    it. Unless `all_words`, the tags are the content words that are probably seen, and at least three.
    With a word as `heat_map`, a picture of where it is seen is written into the folder `out` as each row is
    yielded, and the row's `heat_map` is its path.
    """
    if (heat_map is None) != (out is None):
        raise InputError("--heat-map WORD and --out DIR go together. Give both, or neither.")
    if out is not None:
        refuse_existing(Path(out), overwrite)
    tagger = load_tagger(model, device=device, cache=cache, backbone=backbone)
    mapped = None if heat_map is None else column_to_map(tagger, heat_map)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = read_dataset(data, options)
    if out is not None:
        refuse_overwriting(dataset, *Path(out).glob("[0-9]*-*.png"))  # the names that heat maps take
    features = tagger.encoder.images(dataset, grid=True)
    offered = np.flatnonzero([all_words or not is_function_word(word) for word in tagger.vocabulary])
    lemmas = tagger.network.same_things().cpu().numpy()

    def tags() -> Iterator[list[dict[str, Any]]]:
        for logits in tagger.network.predict(tagger.source(features)):
            for seen, said in zip(*(each.double().sigmoid().numpy() for each in logits), strict=True):
                ranked = offered[np.argsort(-seen[offered], kind="stable")]
                if not all_words:
                    ranked = _likelier_numbers(ranked, lemmas, said)
                count = len(ranked) if all_words else max(_LEAST_TAGS, (seen[ranked] > _SEEN_ABOVE).sum())
                yield [
                    {"word": tagger.vocabulary[word], "seen": _short(seen[word]), "said": _short(said[word])}
                    for word in ranked[:count]
                ]

    rows = _rows(dataset, features, "tags", tags())
    if mapped is None or out is None:
        return rows
    paths = draw_heat_maps(tagger, mapped, dataset, features, Path(out))
    return (row | {"heat_map": path} for row, path in zip(rows, paths, strict=True))


def caption(
    model: StrPath,
    data: DataSource,
    *,
    beams: int = defaults.BEAMS,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield `{"id", "image", "caption"}` for each readable image. One beam is greedy decoding."""
    require_range("beams", beams, 1, MOST_BEAMS)
    loaded = load_captioner(model, device=device, cache=cache, backbone=backbone)
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = read_dataset(data, options)
    features = loaded.inputs.encoder.images(dataset, grid=True)
    captions = loaded.captioner.captions(loaded.inputs.of_images(dataset, features), beams)
    return _rows(dataset, features, "caption", captions)


def _likelier_numbers(words: np.ndarray, lemmas: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Of a noun and its plural, only the one that a caption would use."""
    by_said = words[np.argsort(-said[words], kind="stable")]
    return words[np.isin(words, by_said[np.unique(lemmas[by_said], return_index=True)[1]])]


def _rows(
    dataset: Dataset, features: ImageFeatures, field: str, values: Iterator[Any]
) -> Iterator[dict[str, Any]]:
    for image, value in zip(features.images, values, strict=True):
        yield {
            "id": dataset.image_ids[image].as_py(),
            "image": dataset.image_names[image].as_py(),
            field: value,
        }


def _short(probability: float) -> float:
    """Significant digits, not decimals: rare words are still ranked by their small probabilities."""
    return float(f"{probability:.6g}")
