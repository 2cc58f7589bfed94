"""`inspect`: how a dataset is read, before any model is loaded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict, Unpack

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.signatures import with_keywords
from seensaid.data import Dataset, DataSource, ReadArguments, ReadOptions, read_dataset


class InspectionSummary(TypedDict):
    data: str
    format: str
    pairs: int
    images: int
    empty_captions: int
    tag_lists: bool
    notes: list[str]
    obstacles: list[str]


@dataclass(frozen=True, kw_only=True)
class Inspection:
    dataset: Dataset
    obstacles: tuple[str, ...]
    """What would stop an audit or a training run, each with its fix."""

    def summary(self) -> InspectionSummary:
        dataset = self.dataset
        return {
            "data": dataset.label,
            "format": dataset.format,
            "pairs": len(dataset),
            "images": dataset.image_count,
            "empty_captions": int(np.count_nonzero(~dataset.has_caption())),
            "tag_lists": dataset.is_tag_list,
            "notes": list(dataset.notes),
            "obstacles": list(self.obstacles),
        }

    def rows(self) -> Iterator[dict[str, str]]:
        """Each pair as `{"id", "image", "caption"}`, in input order."""
        return self.dataset.rows()


@with_keywords(ReadArguments)
def inspect(
    data: DataSource,
    **read_arguments: Unpack[ReadArguments],
) -> Inspection:
    """Read a dataset as every other command would, and say how that went. No image is decoded."""
    dataset = read_dataset(data, ReadOptions(**read_arguments))
    obstacles = []
    for require in (dataset.require_captions, dataset.require_images):
        try:
            require()
        except InputError as error:
            obstacles.append(str(error))
    return Inspection(dataset=dataset, obstacles=tuple(obstacles))
