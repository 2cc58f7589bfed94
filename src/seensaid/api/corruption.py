"""Adding known noise to a dataset, to measure what finds it and what resists it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
import pyarrow as pa

from seensaid.base import defaults
from seensaid.base.choices import require_choice, require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, atomic, record_output, refuse_existing, staging, write_json_lines
from seensaid.base.progress import log
from seensaid.base.signatures import with_keywords
from seensaid.base.storage import as_path, is_in_repository
from seensaid.corruption import noise as noises
from seensaid.data import (
    Dataset,
    DataSource,
    ReadArguments,
    ReadOptions,
    check_destination,
    read_dataset,
    write_dataset,
)
from seensaid.data.objects import read_objects
from seensaid.data.protection import refuse_overwriting
from seensaid.data.writing import copy_is_folder

if TYPE_CHECKING:
    from seensaid.features import ImageFeatures

KINDS = ("uniform", "foreign", "asymmetric", "lookalike", "word", "omit")
_LOOKALIKES = 100
_LARGEST_SEARCH = 50_000


class Corruption(TypedDict):
    out: str
    answers: str
    pairs: int
    """In the copy."""
    changed: int


class _Answer(TypedDict):
    id: str
    """In the copy."""
    noise: str | None
    original_caption: str
    source_id: str | None
    """In the dataset that was given."""
    original_word: str | None
    span: tuple[int, int] | None


@with_keywords(ReadArguments)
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
    **read_arguments: Unpack[ReadArguments],
) -> Corruption:
    """Write a copy in which a share `ratio` of the pairs has one kind of `noise`, with the answers beside it.

    `foreign` noise takes captions from some of the images, and leaves those images out of the copy.
    Returns the paths `out` and `answers`, and the numbers of `pairs` and of those `changed`.
    """
    require_choice("noise", noise, KINDS)
    require_range("ratio", ratio, 0, 1)
    require_range("seed", seed, 0)
    if (noise == "asymmetric") != (objects is not None):
        raise InputError(
            "--noise asymmetric needs --objects, the images' true labels. No other noise takes it."
        )
    options = ReadOptions(**read_arguments)
    dataset = read_dataset(data, options)
    dataset.require_captions()
    copy = as_path(out)
    check_destination(dataset, copy)
    place = copy.resolve()
    answers = place.with_name(f"{place.name if copy_is_folder(dataset) else place.stem}.answers.jsonl")
    refuse_overwriting(dataset, answers)
    for path in (copy, answers):
        refuse_existing(path, overwrite)

    rng = np.random.default_rng(seed)
    kept = np.arange(len(dataset))
    count = round(ratio * dataset.has_caption().sum())
    if noise == "foreign":
        kept, changes = noises.foreign(dataset, ratio, rng)
        count = round(ratio * dataset.has_caption()[kept].sum())
    elif objects is not None:
        changes = noises.asymmetric(dataset, count, rng, read_objects(Path(objects), dataset).present)
    elif noise == "lookalike":
        from seensaid.features import Encoder  # The other kinds of noise start without torch.

        encoder = Encoder(backbone, precision=precision, device=device, cache=cache)
        nearest = _nearest_images(encoder.images(dataset, grid=False), rng)
        changes = noises.lookalike(dataset, count, rng, nearest)
    else:
        simple = {"uniform": noises.uniform, "word": noises.wrong_word, "omit": noises.omit}
        changes = simple[noise](dataset, count, rng)
    if len(changes) < count:
        log.warning("Only %d of the %d pairs asked for can take this noise.", len(changes), count)
    # The answers land last but are written first, so that a full disk leaves nothing to block a rerun.
    with atomic(answers) as staged:
        write_json_lines(staged, _answers(dataset, kept, dataset.pair_ids.take(kept), noise, changes))
        captions = {pair: change.caption for pair, change in changes.items()}
        with staging(copy) as staged_copy:
            write_dataset(dataset, staged_copy, keep=kept, captions=captions)
            record_output(staged_copy, copy)
        if len(kept) < len(dataset):
            # A pair with no id of its own is known by its position, which has changed.
            # On the Hub the copy arrives with the answers, and is staged until then.
            written = staged_copy if is_in_repository(copy) else copy
            ids = read_dataset(written, replace(options, images=None)).pair_ids
            write_json_lines(staged, _answers(dataset, kept, ids, noise, changes))
        record_output(staged, answers)
    return {"out": str(copy), "answers": str(answers), "pairs": len(kept), "changed": len(changes)}


def _nearest_images(features: ImageFeatures, rng: np.random.Generator) -> dict[int, np.ndarray]:
    from seensaid.features.search import nearest_others, sample

    bank = sample(len(features), _LARGEST_SEARCH, rng)
    nearest = nearest_others(features.pooled, np.arange(len(features)), bank, _LOOKALIKES)
    return dict(zip(features.images.tolist(), features.images[nearest], strict=True))


def _answers(
    dataset: Dataset, kept: np.ndarray, ids: pa.Array, noise: str, changes: dict[int, noises.Change]
) -> Iterator[_Answer]:
    for pair, pair_id, row in zip(kept.tolist(), ids, dataset.take(kept).rows(), strict=True):
        change = changes.get(pair, noises.Change(row["caption"]))
        yield {
            "id": pair_id.as_py(),
            "noise": noise if pair in changes else None,
            "original_caption": row["caption"],
            "source_id": None if change.source is None else dataset.pair_ids[change.source].as_py(),
            "original_word": change.word,
            "span": change.span,
        }
