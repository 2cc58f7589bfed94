"""What a check is: it is fitted once on a sample, and then scores any number of batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.context import Context
from seensaid.base.errors import InputError
from seensaid.base.partitions import POSITION, Partitions, Table

State = TypeVar("State")

Columns = Mapping[str, Sequence[Any] | np.ndarray]
"""One value for each pair of a batch, by the column's name."""


class Check(Generic[State]):
    """Subclass it in a file of `seensaid.auditing.checks`, or hand an instance to `register_check`.

    A column named as an issue holds booleans, and raises that issue. One named as a field of a finding,
    such as `match`, fills that field. Every column is shown to later checks in `batch.columns`, and a later
    check may replace it.
    """

    name: ClassVar[str]
    """Names the files of its state."""
    version: ClassVar[int] = 1
    """Of its state. Raise it when the state changes after a release, and write `migrate`."""
    after: ClassVar[tuple[str, ...]] = ()
    """The checks whose columns it reads or replaces."""
    gathers: ClassVar[tuple[str, ...]] = ()
    """Its columns, each an array of numbers, that `reduce` needs for the whole dataset."""

    reads_captions: ClassVar[bool] = True
    """False for a check of the pictures alone. It runs before the others, also on pairs with no caption."""

    def applies(self, context: Context) -> bool:
        """Whether to run at all, given the backbone and the options."""
        return True

    def fit(self, sample: Batch) -> State:
        """Learn what `score` needs. The state is saved as JSON and safetensors.

        It may be built of numbers, text, None, lists, dicts with text keys and NumPy arrays. It may also hold
        dataclasses and named tuples, if this method's return type is annotated.
        """
        return None  # type: ignore[return-value]

    def score(self, state: State, batch: Batch) -> Columns:
        """A pair's values may depend on the state and on the pairs of its own image, and on nothing else."""
        raise NotImplementedError

    def reduce(self, state: State, columns: Mapping[str, np.ndarray], ids: Sequence[str]) -> Columns:
        """For a check that compares pairs with each other: from all pairs' `gathers` to more columns."""
        return {}

    def partition(self, pairs: Partitions[Table], count: int) -> Partitions[Table]:
        """Shuffle a large dataset's `gathers` into `count` partitions, for each of which `reduce` is called.

        By default there is one, with all pairs.
        """
        return pairs.shuffled(itemgetter(POSITION), 1)

    def migrate(self, state: Any, version: int) -> Any:
        """Turn a state that was saved at an earlier `version`, as plain values, into today's."""
        raise InputError(f"Check {self.name!r} cannot read its state of version {version}. Run audit again.")

    def notes(self, state: State) -> list[str]:
        """Plain sentences for the summary, on how the scores were got or what was not checked."""
        return []
