"""The pipeline: fit each check on a sample, then encode and score any pairs with the fitted states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.registry import all_checks, all_issues
from seensaid.auditing.results import ScoredPart
from seensaid.base.errors import InputError
from seensaid.data import Dataset
from seensaid.features import ImageFeatures


@dataclass(frozen=True)
class Pipeline:
    context: Context
    fitted: Sequence[tuple[Check[Any], Any]]
    """Each check with its state, in the order in which they run."""
    columns: tuple[str, ...]
    """Those that `score` gave for the sample."""

    @classmethod
    def fit(
        cls,
        context: Context,
        sample: Dataset,
        features: ImageFeatures,
        checks: Sequence[Check[Any]] | None = None,
        states: Mapping[str, Any] | None = None,
    ) -> tuple[Pipeline, ScoredPart]:
        """Also returns the sample's own scores. A check with one of `states` is not fitted again."""
        if checks is None:
            checks = [check for check in all_checks() if check.applies(context)]
        states = dict(states or {})
        part = _scored(context, sample, features, checks, states, fits=True)
        if not (part.is_judged.any() if sample.has_caption().any() else len(part.usable)):
            raise InputError(f"{sample.label}: no image that can be read has a caption. Check the images.")
        fitted = [(check, states[check.name]) for check in checks if check.name in states]
        return cls(context, fitted, (*part.picture_columns, *part.columns)), part

    def score(self, dataset: Dataset, features: ImageFeatures | None = None) -> ScoredPart:
        """`dataset` is one batch. It may hold no usable pair at all."""
        encoder = self.context.encoder
        if features is None:
            features = encoder.some_images(dataset, grid=self.context.reads_cells, measured=True)
        checks = [check for check, _ in self.fitted]
        return _scored(self.context, dataset, features, checks, self.states, fits=False)

    @property
    def states(self) -> dict[str, Any]:
        return {check.name: state for check, state in self.fitted}

    def with_against(self, sample: Dataset, features: ImageFeatures) -> Pipeline:
        """Fit the checks that need `context.against`, and keep the states of the others."""
        without = replace(self.context, against=None)
        new = [check for check in all_checks() if check.applies(self.context) and not check.applies(without)]
        kept = {check.name: state for check, state in self.fitted if check not in new}
        checks = [check for check in all_checks() if check.name in kept or check in new]
        return Pipeline.fit(self.context, sample, features, checks, kept)[0]

    @property
    def gathers(self) -> list[str]:
        """The columns that `reduction.finish` needs of every pair with a readable image."""
        return ["match", *(name for check, _ in self.fitted for name in check.gathers)]

    def notes(self) -> list[str]:
        return [note for check, state in self.fitted for note in check.notes(state)]


def _scored(
    context: Context,
    dataset: Dataset,
    features: ImageFeatures,
    checks: Sequence[Check[Any]],
    states: dict[str, Any],
    fits: bool,
) -> ScoredPart:
    """With `fits`, a check that has pairs to look at and no state is fitted, and its state added."""

    def run(batch: Batch, reads_captions: bool) -> None:
        for check in checks:
            if check.reads_captions == reads_captions:
                if fits and check.name not in states:
                    states[check.name] = check.fit(batch)
                batch.columns |= checked(check, check.score(states[check.name], batch), len(batch))
                batch.states[check.name] = states[check.name]
        batch.release()

    usable = np.flatnonzero(features.rows_of(dataset.image_index) >= 0)
    is_judged = (dataset.has_caption() & ~dataset.captioned_by_folder())[usable]
    part = ScoredPart(
        dataset=dataset, features=features, usable=usable, is_judged=is_judged, issues=all_issues()
    )
    if not len(usable):
        return part
    pictures = _batch(context, dataset, features, usable)
    run(pictures, reads_captions=False)
    part = replace(part, picture_columns=dict(pictures.columns))
    if not is_judged.any():
        return part
    batch = pictures
    if not is_judged.all():
        batch = _batch(context, dataset, features, usable[is_judged])
        batch.states = pictures.states
        batch.columns = {name: _some(column, is_judged) for name, column in pictures.columns.items()}
    given = dict(batch.columns)
    run(batch, reads_captions=True)
    return replace(
        part, columns={name: each for name, each in batch.columns.items() if each is not given.get(name)}
    )


def _batch(context: Context, dataset: Dataset, features: ImageFeatures, positions: np.ndarray) -> Batch:
    some = dataset.take(positions)
    first_pairs = positions[np.unique(some.image_index, return_index=True)[1]]
    own = features.take(features.rows_of(dataset.image_index[first_pairs]))
    return Batch(context, some, replace(own, images=np.arange(len(own)), faults={}))


def _some(column: Any, is_chosen: np.ndarray) -> Any:
    return column[is_chosen] if isinstance(column, np.ndarray) else list(compress(column, is_chosen))


def checked(check: Check[Any], columns: Columns, pairs: int) -> Columns:
    for name, column in columns.items():
        if len(column) != pairs:
            raise InputError(
                f"Check {check.name!r} gave {len(column):,} values of {name!r} for {pairs:,} pairs. "
                "Return one for each pair."
            )
    return columns
