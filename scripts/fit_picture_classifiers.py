"""Rebuild a backbone's classifiers of watermarks and placeholders.

    python scripts/fit_picture_classifiers.py coco10k/captions_train.json real/alttext/pairs.jsonl

Each photograph of the first dataset is shown with a drawn watermark and without. The second adds diagrams,
maps and logos that are neither. A few drawn cards cannot hold every wording, so the classifier of
placeholders leans toward the direction of texts that describe them. Cuts are set out of fold.

It needs scikit-learn, which the `test` extra installs.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import drawn_examples
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from seensaid.auditing.pictures.classifiers import FOLDER, Classifiers, Linear
from seensaid.base import defaults
from seensaid.base.files import write_json
from seensaid.data import decode_image, read_dataset
from seensaid.experiments.alterations import jpeg
from seensaid.features import Encoder
from seensaid.features.search import unit

PHOTOGRAPHS, OTHER_PICTURES, CARDS = 330, 120, 130
PLACEHOLDERS = [
    *("image not found", "no image available placeholder", "a broken image icon", "404 error page"),
    *("this photo is no longer available", "image removed", "default thumbnail, photo coming soon"),
]
NEUTRAL = ["a photo", "an image", "a sign with text", "a logo", "a picture of something"]
LEANING = 3
PHOTOGRAPHS_FLAGGED, DRAWINGS_FLAGGED = 0.005, 0.05


def encoded(encoder, images):
    dataset = read_dataset([{"image": jpeg(image)} for image in images])
    return unit(encoder.images(dataset, grid=False).pooled[:])


def examples(encoder, photographs, others):
    """Vectors by kind."""
    rng = np.random.default_rng(0)
    plain = [decode_image(each) for each in photographs.read_images(range(PHOTOGRAPHS))]
    marks = drawn_examples.WATERMARKS
    images = {
        "photograph": plain,
        "watermark": [marks[n % len(marks)](image.copy(), rng) for n, image in enumerate(plain)],
        "other": [decode_image(each, 224) for each in others.read_images(range(OTHER_PICTURES))],
        "placeholder": [drawn_examples.placeholder(rng) for _ in range(CARDS)],
        "drawing": [drawn_examples.other_drawing(rng) for _ in range(CARDS)],
    }
    return {kind: encoded(encoder, some) for kind, some in images.items()}


def fitted(by_kind, kind, hardest, share, direction=None):
    """The classifier of `kind` against the rest, with a cut that passes this `share` of the `hardest`."""
    kinds = np.repeat(list(by_kind), [len(each) for each in by_kind.values()])
    # A photograph and its watermarked copy share a fold.
    groups = np.concatenate([np.arange(len(each)) for each in by_kind.values()])
    vectors = np.concatenate(list(by_kind.values()))
    basis = np.eye(vectors.shape[1])
    if direction is not None:
        basis = np.column_stack([basis, LEANING * unit(direction)])
    model, features = LogisticRegression(C=30, max_iter=1000), vectors @ basis
    held_out = cross_val_predict(
        model, features, kinds == kind, groups=groups, cv=GroupKFold(10), method="decision_function"
    )
    cut = np.quantile(held_out[kinds == hardest], 1 - share)
    for name, some in by_kind.items():
        print(f"{kind}: {(held_out[kinds == name] > cut).sum():4} of {len(some):4} out of fold: {name}")
    model.fit(features, kinds == kind)
    return Linear(
        weights=(basis @ model.coef_[0]).round(4).tolist(), cut=round(float(cut - model.intercept_[0]), 4)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photographs", "others"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    arguments = parser.parse_args()
    encoder, photographs = Encoder(arguments.backbone), read_dataset(arguments.photographs)
    by_kind = examples(encoder, photographs, read_dataset(arguments.others))
    foreign = photographs.captions.to_pylist()[: 5 * CARDS : 5]
    described, neutral, foreign = (unit(encoder.texts(each)[:]) for each in (PLACEHOLDERS, NEUTRAL, foreign))
    cards = by_kind["placeholder"]
    similarities = (cards @ foreign.T).max(), np.median((cards @ described.T).max(axis=1))
    print("A card's similarity to foreign captions at most, and to its description:", *similarities)
    classifiers = Classifiers(
        backbone=encoder.backbone.name,
        revision=encoder.backbone.revision,
        watermark=fitted(by_kind, "watermark", "photograph", PHOTOGRAPHS_FLAGGED),
        placeholder=fitted(
            by_kind, "placeholder", "drawing", DRAWINGS_FLAGGED, described.mean(0) - neutral.mean(0)
        ),
        least_similarity_of_a_description=round(float(np.mean(similarities)), 4),
    )
    write_json(FOLDER / f"{Path(arguments.backbone).name}.json", asdict(classifiers))


if __name__ == "__main__":
    main()
