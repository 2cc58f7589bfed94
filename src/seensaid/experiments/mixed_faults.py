"""A training set with one caption an image, and the faults of a crawl planted in it."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import atomic, write_json_lines
from seensaid.corruption import noise
from seensaid.data import Dataset, decode_image
from seensaid.experiments import alterations
from seensaid.features import Encoder
from seensaid.features.search import nearest_others

PAIRS_FILE = "pairs.jsonl"
SHARE_OF_A_FAULT = 0.2
"""Of the images: as many each have a foreign caption, a look-alike's, and a wrong word."""
SHARE_OF_COPIES, COPIES_OF_A_PICTURE = 0.15, 10
_IMAGES_TO_A_LOOKALIKE = 80


class FaultyPair(TypedDict):
    image: str
    caption: str
    fault: str | None


def write_mixed_faults(train: Dataset, most: int | None, encoder: Encoder, folder: Path, seed: int) -> None:
    """Of the first `most` images. The last ones are left out, and give the foreign captions."""
    rng, captioned = np.random.default_rng(seed), train.take(train.has_caption())
    count = min(most or captioned.image_count, int(captioned.image_count / (1 + SHARE_OF_A_FAULT)))
    if count < 2 / SHARE_OF_A_FAULT:
        raise InputError(f"{train.label} has too few images to plant every fault in. Give more.")
    chosen = captioned.take(captioned.image_index < count)
    features = encoder.images(chosen, grid=True)
    rows = np.arange(len(features))
    nearest = nearest_others(features.pooled, rows, rows, max(1, count // _IMAGES_TO_A_LOOKALIKE))
    neighbours = dict(zip(features.images.tolist(), features.images[nearest], strict=True))
    firsts = np.unique(captioned.image_index, return_index=True)[1]
    own = np.unique(chosen.image_index, return_index=True)[1][features.images].tolist()
    per_fault = int(SHARE_OF_A_FAULT * len(own))
    foreign = zip(rng.permutation(own).tolist(), captioned.captions.take(firsts[count:]), strict=False)
    possible = {
        "foreign": {pair: noise.Change(caption.as_py()) for pair, caption in foreign},
        "look-alike": noise.lookalike(chosen, len(chosen), rng, neighbours),
        "wrong word": noise.wrong_word(chosen, len(chosen), rng),
    }
    pairs = {
        pair: FaultyPair(image=f"{pair}.jpg", caption=chosen.captions[pair].as_py(), fault=None)
        for pair in own
    }
    for fault, changes in possible.items():
        free = [
            pair for pair in rng.permutation(own).tolist() if pair in changes and not pairs[pair]["fault"]
        ]
        for pair in free[:per_fault]:
            pairs[pair].update({"caption": changes[pair].caption, "fault": fault})
    with atomic(folder) as scratch:
        scratch.mkdir()
        for each, content in zip(pairs.values(), chosen.read_images(features.images), strict=True):
            assert isinstance(content, bytes)
            (scratch / each["image"]).write_bytes(content)
        originals = list(pairs.values())
        write_json_lines(scratch / PAIRS_FILE, originals + _write_copies(scratch, originals, rng))


def _write_copies(folder: Path, pairs: list[FaultyPair], rng: np.random.Generator) -> list[FaultyPair]:
    """A few pictures recur many times, each with its caption, be that true or not."""
    ways, copies = list(alterations.COPIES.values()), []
    repeated = max(1, round(SHARE_OF_COPIES * len(pairs) / COPIES_OF_A_PICTURE))
    for pair in (pairs[each] for each in rng.permutation(len(pairs))[:repeated]):
        picture = decode_image((folder / pair["image"]).read_bytes())
        for number in range(COPIES_OF_A_PICTURE):
            name = f"copy{number}-{pair['image']}"
            (folder / name).write_bytes(alterations.jpeg(ways[number % len(ways)](picture, rng)))
            copies.append(FaultyPair(image=name, caption=pair["caption"], fault="duplicate"))
    return copies
