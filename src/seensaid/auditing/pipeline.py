"""The pipeline: fit each check on a sample, then encode and score any pairs with the fitted states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.registry import all_checks, all_issues
from seensaid.auditing.results import ScoredPart, fill
from seensaid.base.errors import InputError
from seensaid.data import Dataset
from seensaid.features import ImageFeatures
from seensaid.findings.record import FAULTS, Finding
from seensaid.training.encoded import EncodedPairs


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
        encoded = EncodedPairs.join(context.encoder, sample, features)
        batch = Batch(context, encoded.dataset, encoded.features)
        for check in checks:
            state = states[check.name] if states and check.name in states else check.fit(batch)
            _run(check, state, batch)
        batch.release()
        pipeline = cls(context, [(check, batch.states[check.name]) for check in checks], tuple(batch.columns))
        return pipeline, _part(sample, features, encoded.positions, batch.columns)

    def score(self, dataset: Dataset, features: ImageFeatures | None = None) -> ScoredPart:
        """`dataset` is one batch. It may hold no usable pair at all."""
        encoder = self.context.encoder
        if features is None:
            features = encoder.some_images(dataset, grid=self.context.reads_cells, measured=True)
        if not ((features.rows_of(dataset.image_index) >= 0) & dataset.has_caption()).any():
            return _part(dataset, features, np.zeros(0, np.int64), {})
        encoded = EncodedPairs.join(encoder, dataset, features)
        batch = Batch(self.context, encoded.dataset, encoded.features)
        for check, state in self.fitted:
            _run(check, state, batch)
        batch.release()
        return _part(dataset, features, encoded.positions, batch.columns)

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
        """The columns that `finish` needs of every usable pair."""
        return ["match", *(name for check, _ in self.fitted for name in check.gathers)]

    def finish(
        self,
        findings: Iterable[Finding],
        usable: np.ndarray,
        gathered: Mapping[str, np.ndarray],
        ids: pa.Array,
    ) -> Result:
        """Run `reduce`. `findings` and `ids` are of all pairs, and `gathered` of the `usable` positions."""
        reduced: dict[str, Any] = {}
        for check, state in self.fitted:
            if check.gathers and len(usable):
                own = {name: gathered[name] for name in check.gathers}
                reduced |= _checked(check, check.reduce(state, own, _Ids(ids.take(usable))), len(usable))
        rows, issues = np.full(len(ids), -1), all_issues()
        rows[usable] = np.arange(len(usable))

        def completed() -> Iterator[Finding]:
            for finding, row in zip(findings, rows, strict=True):
                if row >= 0 and reduced:
                    fill(finding, reduced, row, issues)
                yield finding

        match = gathered.get("match", np.zeros(0))
        not_checked = [each.name for each in issues if each.name not in (*FAULTS, *self.columns, *reduced)]
        return Result(
            self, completed(), len(match), float(1 - match.mean()) if len(match) else None, not_checked
        )

    def notes(self) -> list[str]:
        return [note for check, state in self.fitted for note in check.notes(state)]


@dataclass(frozen=True)
class Result:
    pipeline: Pipeline
    findings: Iterator[Finding]
    scored: int
    """How many pairs have a `match`."""
    noisy_share: float | None
    not_checked: list[str]
    """The issues that no check looked for."""


class _Ids(Sequence[str]):
    """A million ids as Python's strings would take many times the memory."""

    def __init__(self, ids: pa.Array) -> None:
        self._ids = ids

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, index: Any) -> Any:
        return self._ids[index].to_pylist() if isinstance(index, slice) else self._ids[int(index)].as_py()


def _run(check: Check[Any], state: Any, batch: Batch) -> None:
    batch.columns |= _checked(check, check.score(state, batch), len(batch))
    batch.states[check.name] = state


def _checked(check: Check[Any], columns: Columns, pairs: int) -> Columns:
    for name, column in columns.items():
        if len(column) != pairs:
            raise InputError(
                f"Check {check.name!r} gave {len(column):,} values of {name!r} for {pairs:,} pairs. "
                "Return one for each pair."
            )
    return columns


def _part(dataset: Dataset, features: ImageFeatures, usable: np.ndarray, columns: Columns) -> ScoredPart:
    return ScoredPart(dataset=dataset, features=features, usable=usable, columns=columns, issues=all_issues())
