"""Calibrate a SigLIP backbone's activations for `--precision int8-static`.

    python scripts/calibrate_static.py --images DATA [DATA ...] --texts DATA [DATA ...] [--backbone NAME]

The shipped file was made from the training splits of coco10k and MIRFLICKR, and from the alt-text of
Conceptual Captions. Drawings, pages of text, single words, paragraphs and random tokens are added here, so
that the ranges also cover what those sets lack. It takes about two minutes on one core.
"""

from __future__ import annotations

import argparse
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from seensaid.base import defaults
from seensaid.data import read_dataset
from seensaid.features import probes
from seensaid.features.backbone import Backbone
from seensaid.features.decoding import read_picture
from seensaid.features.int8.calibration import FOLDER
from seensaid.features.int8.ranges import calibrate
from seensaid.features.preprocessing import Preprocessing
from seensaid.features.search import sample
from seensaid.features.text import TextInputs


def photographs(path: str, count: int, shape: Preprocessing, rng: np.random.Generator) -> list[Image.Image]:
    dataset = read_dataset(path)
    return [
        read_picture(each, shape) for each in dataset.read_images(sample(dataset.image_count, count, rng))
    ]


def unlike_photographs(pictures: list[Image.Image], texts: list[str]) -> list[Image.Image]:
    made = [Image.new("RGB", (64, 64), colour) for colour in ("white", "black", "grey", "red")]
    made += [Image.fromarray(each) for each in probes.images(224, 224, count=8)[4:]]
    made += [ImageOps.expand(each, each.width // 2, "white") for each in pictures[:8]]
    made += [ImageOps.grayscale(each).convert("RGB") for each in pictures[8:12]]
    for size, text in zip((10, 14, 24, 40), texts, strict=False):
        made.append(page := Image.new("RGB", (224, 224), "white"))
        ImageDraw.Draw(page).text((4, 4), textwrap.fill(text, 440 // size), "black", font_size=size)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description="Calibrate a SigLIP backbone for --precision int8-static.")
    parser.add_argument("--images", nargs="+", required=True, help="Datasets to take images from.")
    parser.add_argument("--texts", nargs="+", required=True, help="Datasets to take captions from.")
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    parser.add_argument("--count", type=int, default=128, help="Images or captions from each dataset.")
    arguments = parser.parse_args()
    backbone, rng = Backbone.locate(arguments.backbone), np.random.default_rng(0)
    shape, inputs = backbone.preprocessing, TextInputs(backbone)

    texts: list[str] = []
    for path in arguments.texts:
        captions = read_dataset(path).captions.drop_null()
        texts += [
            each.lower() for each in captions.take(sample(len(captions), arguments.count, rng)).to_pylist()
        ]
    paragraphs = [" ".join(rng.choice(texts, length)) for length in rng.integers(2, 6, arguments.count // 2)]
    words = rng.choice(
        sorted({word for text in texts for word in text.split()}), arguments.count // 2
    ).tolist()
    tokens = inputs.pieces([*texts, *paragraphs, *words])[0]
    # Random ids stand in for the languages and scripts that the captions lack.
    scrambled = tokens[sample(len(tokens), arguments.count // 2, rng)]
    is_word = np.roll(scrambled[:, 1], -1, axis=1) * scrambled[:, 1] == 1
    vocabulary = backbone.config["text_config"].get("vocab_size", 32_000)
    scrambled[:, 0][is_word] = rng.integers(vocabulary, size=is_word.sum())

    pictures = [each for path in arguments.images for each in photographs(path, arguments.count, shape, rng)]
    pixels = np.stack([shape.pixels(each) for each in pictures + unlike_photographs(pictures, paragraphs)])
    path = FOLDER / f"{backbone.name.rsplit('/', 1)[-1]}.safetensors"
    calibrate(backbone, inputs, pixels, np.concatenate([tokens, scrambled])).write(path, backbone)
    print(f"Wrote {path}, from {len(pixels)} images and {len(tokens) + len(scrambled)} texts.")


if __name__ == "__main__":
    main()
