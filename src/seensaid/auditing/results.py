"""From the checks' columns to one finding for each pair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from seensaid.auditing.check import Columns
from seensaid.auditing.pictures.splits import split_ranks
from seensaid.data import Dataset
from seensaid.features import ImageFeatures
from seensaid.findings.issues import Issue
from seensaid.findings.record import Finding, flags, rounded

_NOT_SCORED = ("id", "image", "caption", "issues", "warnings", "image_hash")
_SCORED = [name for name in Finding.__annotations__ if name not in _NOT_SCORED]


PAIR_FACTS = np.dtype([("usable", bool), ("judged", bool), ("captioned", bool), ("split_rank", np.int8)])
"""Whether a pair reached the checks of pictures and of captions, whether it has a caption, and its split."""


class Collected(NamedTuple):
    """Adjacent pairs of a dataset, or all of them, as `reduce` starts from them."""

    findings: Iterator[Finding]
    pairs: np.ndarray
    """Their `PAIR_FACTS`."""
    gathered: Mapping[str, np.ndarray]
    """Columns of the usable pairs. One about captions holds zeros for those that were not judged."""
    ids: pa.Array
    start: int = 0
    """The first pair's position in the dataset."""


@dataclass(frozen=True, kw_only=True)
class ScoredPart:
    """Some pairs after `score`, and before `reduce`."""

    dataset: Dataset
    features: ImageFeatures
    usable: np.ndarray
    """The positions of the pairs with a readable image. They are the rows of `picture_columns`."""
    is_judged: np.ndarray
    """Which of those have a caption to check. They are the rows of `columns`."""
    issues: Sequence[Issue]
    picture_columns: Columns = field(default_factory=dict)
    columns: Columns = field(default_factory=dict)

    def collected(self, names: Sequence[str]) -> Collected:
        """With the columns of these names."""
        gathered = {
            name: np.array(self.picture_columns[name]) for name in names if name in self.picture_columns
        }
        for name in set(names) & self.columns.keys():
            values = np.asarray(self.columns[name])
            blank = np.zeros((len(self.usable), *values.shape[1:]), values.dtype)
            gathered.setdefault(name, blank)[self.is_judged] = values
        return Collected(self.findings(), self._pair_facts(), gathered, self.dataset.pair_ids)

    def _pair_facts(self) -> np.ndarray:
        pairs = np.zeros(len(self.dataset), PAIR_FACTS)
        pairs["usable"][self.usable], pairs["judged"][self.usable] = True, self.is_judged
        pairs["captioned"], pairs["split_rank"] = self.dataset.has_caption(), split_ranks(self.dataset)
        return pairs

    def findings(self) -> Iterator[Finding]:
        dataset, features, pairs = self.dataset, self.features, self._pair_facts()
        scored = (
            (self.picture_columns, rows_among(pairs["usable"])),
            (self.columns, rows_among(pairs["judged"])),
        )
        lacks_caption = ~pairs["captioned"] & ~dataset.captioned_by_folder()
        warnings = {each.name for each in self.issues if each.is_warning}
        hashes = dict(
            zip(features.images.tolist(), map(bytes, features.keys[:, None].view(np.uint8)), strict=True)
        )
        for position, (pair, image) in enumerate(
            zip(dataset.rows(), dataset.image_index.tolist(), strict=True)
        ):
            faults = [features.faults[image].issue] if image in features.faults else []
            faults += ["empty_caption"] if lacks_caption[position] else []
            known = {
                **pair,
                "issues": [name for name in faults if name not in warnings],
                "warnings": [name for name in faults if name in warnings],
                "image_hash": hashes[image].hex() if image in hashes else None,
            }
            finding = cast(Finding, {name: known.get(name) for name in Finding.__annotations__})
            for columns, rows in scored:
                if rows[position] >= 0:
                    fill(finding, columns, rows[position], self.issues)
            yield finding


def rows_among(is_chosen: np.ndarray) -> np.ndarray:
    """Each pair's place among the chosen ones, or -1."""
    return np.where(is_chosen, is_chosen.cumsum() - 1, -1)


def fill(finding: Finding, columns: Columns, row: int, issues: Sequence[Issue]) -> None:
    """Copy one row of `columns` into the fields, issues and warnings that they are named after."""
    cast(dict[str, Any], finding).update(
        {name: _plain(columns[name][row]) for name in _SCORED if name in columns}
    )
    earlier = flags(finding)
    raised = [
        each for each in issues if (columns[each.name][row] if each.name in columns else each.name in earlier)
    ]
    finding["issues"] = [each.name for each in raised if not each.is_warning]
    finding["warnings"] = [each.name for each in raised if each.is_warning]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return None if np.isnan(value) else rounded(value)
    return value
