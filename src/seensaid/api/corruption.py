"""Adding known noise to a dataset, to measure what finds it and what resists it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.base import defaults
from seensaid.base.choices import require_choice, require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, atomic, refuse_existing, write_json_lines
from seensaid.base.progress import log
from seensaid.data import Dataset, DataSource, ReadOptions, check_destination, read_dataset, write_dataset
from seensaid.data import noise as noises
from seensaid.data.objects import read_objects
from seensaid.data.writing import copy_is_folder

KINDS = ("uniform", "asymmetric", "lookalike", "word", "omit")
_LOOKALIKES = 100
_LARGEST_SEARCH = 50_000


def corrupt(
    data: DataSource,
    out: StrPath,
    *,
    noise: str,
    ratio: float,
    objects: StrPath | None = None,
    backbone: str = defaults.BACKBONE,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    images: StrPath | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> dict[str, Any]:
    """Write a copy in which a share `ratio` of the pairs has one kind of `noise`, with the answers beside it.

    Returns the paths `out` and `answers`, and the numbers of `pairs` and of those `changed`.
    """
    require_choice("noise", noise, KINDS)
    require_range("ratio", ratio, 0, 1)
    require_range("seed", seed, 0)
    if (noise == "asymmetric") != (objects is not None):
        raise InputError(
            "--noise asymmetric needs --objects, the images' true labels. No other noise takes it."
        )
    options = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    dataset = read_dataset(data, options)
    dataset.require_captions()
    copy = Path(out)
    check_destination(dataset, copy)
    place = copy.resolve()
    answers = place.with_name(f"{place.name if copy_is_folder(dataset) else place.stem}.answers.jsonl")
    for path in (copy, answers):
        refuse_existing(path, overwrite)

    rng = np.random.default_rng(seed)
    count = round(ratio * dataset.has_caption().sum())
    if objects is not None:
        changes = noises.asymmetric(dataset, count, rng, read_objects(Path(objects), dataset).present)
    elif noise == "lookalike":
        encoding = {"backbone": backbone, "precision": precision, "device": device, "cache": cache}
        changes = noises.lookalike(dataset, count, rng, _nearest_images(dataset, encoding, rng))
    else:
        simple = {"uniform": noises.uniform, "word": noises.wrong_word, "omit": noises.omit}
        changes = simple[noise](dataset, count, rng)
    if len(changes) < count:
        log.warning("Only %d of the %d pairs asked for can take this noise.", len(changes), count)
    # The answers land last but are written first, so that a full disk leaves nothing to block a rerun.
    with atomic(answers) as staged:
        write_json_lines(staged, _answers(dataset, noise, changes))
        write_dataset(dataset, copy, captions={pair: change.caption for pair, change in changes.items()})
    return {"out": str(copy), "answers": str(answers), "pairs": len(dataset), "changed": len(changes)}


def _nearest_images(
    dataset: Dataset, encoding: dict[str, Any], rng: np.random.Generator
) -> dict[int, np.ndarray]:
    # Imported late: the other kinds of noise start without torch.
    from seensaid.features import Encoder
    from seensaid.features.search import nearest_others, sample

    features = Encoder(**encoding).images(dataset, grid=False)
    bank = sample(len(features), _LARGEST_SEARCH, rng)
    nearest = nearest_others(features.pooled, np.arange(len(features)), bank, _LOOKALIKES)
    return dict(zip(features.images.tolist(), features.images[nearest], strict=True))


def _answers(dataset: Dataset, noise: str, changes: dict[int, noises.Change]) -> Iterator[dict[str, Any]]:
    for pair, row in enumerate(dataset.rows()):
        change = changes.get(pair, noises.Change(row["caption"]))
        yield {
            "id": row["id"],
            "noise": noise if pair in changes else None,
            "original_caption": row["caption"],
            "source_id": None if change.source is None else dataset.pair_ids[change.source].as_py(),
            "original_word": change.word,
            "span": change.span,
        }
