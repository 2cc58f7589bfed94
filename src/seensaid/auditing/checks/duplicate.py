"""`duplicate`: another image of the dataset shows the same picture. In another split, that is a leak."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.pictures.alignment import is_detailed
from seensaid.auditing.pictures.fingerprints import Fingerprints
from seensaid.auditing.pictures.grouping import NEIGHBOURS, originals
from seensaid.auditing.pictures.neighbours import clusterings, clusters_of
from seensaid.auditing.pictures.splits import TRAINING, split_ranks
from seensaid.base.partitions import POSITION, Partitions, Table, hashes
from seensaid.features.measurements import Measurements

_PRINT_COLUMNS = tuple(f"picture_{name}" for name in Fingerprints._fields)
_KEPT = "$kept"
"""The position of the first pair of the copy to keep, among the copies that have met so far."""
_MOST_COPIES = 10
_SAMPLE_PAIRS = 32_768
_ROW_NUMBER = re.compile(r"#\d+\Z")


class Duplicate(Check[np.ndarray]):
    name = "duplicate"
    reads_captions = False
    version = 2
    """Its state is as in 1. Its columns are not, so a run that version 1 stopped starts again."""
    after = ("image_quality",)
    gathers = (
        POSITION,
        *_PRINT_COLUMNS,
        "picture_area",
        "blurry",
        "name_hash",
        "caption_hash",
        "is_unnamed",
        "split_rank",
        "leak",
    )

    def fit(self, sample: Batch) -> np.ndarray:
        return sample.image_vectors.mean(axis=0)

    def migrate(self, state: Any, version: int) -> Any:
        return state

    def score(self, state: np.ndarray, batch: Batch) -> Columns:
        measured = Measurements(batch.measurements)
        prints = Fingerprints.of(batch.keys, batch.image_vectors, measured, centre=state)
        return {
            **{name: column[batch.images] for name, column in zip(_PRINT_COLUMNS, prints, strict=True)},
            "picture_area": measured.sizes.prod(axis=1)[batch.images],
            "split_rank": split_ranks(batch.dataset),
            "name_hash": hashes(batch.image_names),
            "caption_hash": hashes(batch.captions),
            "is_unnamed": np.array([bool(_ROW_NUMBER.search(name)) for name in batch.image_names]),
        }

    def partition(self, pairs: Partitions[Table], count: int) -> Partitions[Table]:
        """Equal bytes meet first. Then copies are sought within the clusters of several clusterings.

        Copies that one clustering parts mostly meet in another. A group moves with the copy to keep.
        """
        pairs = pairs.shuffled(itemgetter("picture_keys"), count)
        sample = pairs.sample("picture_codes", _SAMPLE_PAIRS)
        pairs = pairs.mapped(partial(_grouped, neighbours=0))
        # The more clusters there are, the more copies each clustering parts.
        for centroids in pairs.workers.call(clusterings, sample, count, 2 + (count - 1).bit_length()):
            pairs = pairs.shuffled(partial(_cluster_of_kept, centroids), count)
            pairs = pairs.mapped(partial(_grouped, neighbours=1))
        return pairs

    def reduce(self, state: np.ndarray, columns: Mapping[str, np.ndarray], ids: Sequence[str]) -> Columns:
        """Each pair of a copy names the first pair of the copy to keep."""
        kept = _kept_rows(columns if _KEPT in columns else _grouped(columns, NEIGHBOURS))
        first_pairs, ranks = _first_pairs(columns), columns["split_rank"]
        is_copy = kept != first_pairs
        duplicate_of: list[str | None] = [None] * len(ids)
        for pair in np.flatnonzero(is_copy).tolist():
            duplicate_of[pair] = ids[kept[pair]]
        found: dict[str, Any] = {"duplicate": is_copy, "duplicate_of": duplicate_of}
        if "leak" in columns:
            found["leak"] = columns["leak"]
        if ranks.min() < ranks.max():
            is_leak = ranks < ranks[kept]
            group_sizes = np.bincount(kept[np.unique(first_pairs)])[kept]
            is_sure = _is_sure_leak(columns, is_leak, kept, group_sizes)
            found |= {"leak": is_leak | found.get("leak", False), "split_leak": is_sure}
        return found


def _grouped(columns: Table, neighbours: int) -> Table:
    """The copy to keep is a held-out one, then the largest, then a sharp one, then the first."""
    kept = _kept_rows(columns) if _KEPT in columns else _first_pairs(columns)
    images = np.unique(kept)
    keys = columns["blurry"][images], -columns["picture_area"][images], -columns["split_rank"][images]
    preferred, leaders = images[np.lexsort(keys)], np.arange(len(kept))
    prints = Fingerprints(*(columns[name] for name in _PRINT_COLUMNS))
    leaders[preferred] = originals(prints, preferred, neighbours)
    return {**columns, _KEPT: columns[POSITION][leaders[kept]]}


def _kept_rows(columns: Table) -> np.ndarray:
    return np.searchsorted(columns[POSITION], columns[_KEPT])


def _cluster_of_kept(centroids: np.ndarray, columns: Table) -> np.ndarray:
    kept, groups = np.unique(_kept_rows(columns), return_inverse=True)
    return clusters_of(columns["picture_codes"][kept], centroids)[groups]


def _is_sure_leak(
    columns: Mapping[str, np.ndarray], is_leak: np.ndarray, held_out: np.ndarray, group_sizes: np.ndarray
) -> np.ndarray:
    """A training image with the bytes of a held-out one, or one of a few copies of a detailed picture.

    Plain pictures, such as charts or scanned forms, and a fixed camera's many frames, can look the same in a
    thumbnail and still differ. Either copy may show the detail, since brightening leaves large white areas.
    """
    keys, is_training = columns["picture_keys"], columns["split_rank"] == TRAINING
    is_sure = is_training & np.isin(keys, keys[~is_training])
    few = np.flatnonzero(is_leak & is_training & (group_sizes <= _MOST_COPIES))
    thumbnails = columns["picture_thumbnails"]
    is_sure[few] |= is_detailed(thumbnails[few]) | is_detailed(thumbnails[held_out[few]])
    return is_sure


def _first_pairs(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each pair, the first pair of its image.

    An image is known by its name and split. A table that embeds images has no names, and repeats the bytes to
    give an image another caption. So there a row with the last row's bytes and a new caption is that image.
    """
    keys, captions = columns["picture_keys"], columns["caption_hash"]
    continues = columns["is_unnamed"][1:] & (keys[1:] == keys[:-1]) & (captions[1:] != captions[:-1])
    continues &= np.diff(columns[POSITION]) == 1
    run_starts = np.maximum.accumulate(np.where(np.r_[False, continues], 0, np.arange(len(keys))))
    identities = (columns["name_hash"] ^ keys)[run_starts] + columns["split_rank"].astype(np.uint64)
    _, first, inverse = np.unique(identities, return_index=True, return_inverse=True)
    return first[inverse]
