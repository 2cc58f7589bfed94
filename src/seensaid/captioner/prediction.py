"""A trained captioner on a dataset: its captions, and their scores against the dataset's own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from seensaid.captioner.loading import LoadedCaptioner
from seensaid.data import Dataset
from seensaid.metrics.results import CaptionerFigures
from seensaid.metrics.scoring import score_captions
from seensaid.training.encoded import EncodedPairs

MOST_BEAMS = 64


class CaptionedImage(TypedDict):
    id: str
    image: str
    caption: str


def caption_images(loaded: LoadedCaptioner, dataset: Dataset, beams: int) -> Iterator[CaptionedImage]:
    """The images are encoded before this returns, so that bad input is raised here and not in the loop."""
    features = loaded.inputs.encoder.images(dataset, grid=True)
    captions = loaded.captioner.captions(loaded.inputs.of_images(dataset, features), beams)
    return (
        {"id": dataset.image_ids[image].as_py(), "image": dataset.image_names[image].as_py(), "caption": text}
        for image, text in zip(features.images, captions, strict=True)
    )


def evaluate_captioner(loaded: LoadedCaptioner, dataset: Dataset, beams: int) -> CaptionerFigures:
    encoded = EncodedPairs.encode(loaded.inputs.encoder, dataset, grid=True)
    captions = list(loaded.captioner.captions(loaded.inputs.of_pairs(encoded), beams))
    return {"kind": "captioner", **score_captions(captions, encoded.dataset), "beams": beams}
