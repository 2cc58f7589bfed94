"""The data of a training run, with an audit's findings and a reviewer's decisions applied to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from seensaid.auditing.training_scores import PairScores
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.progress import log
from seensaid.cleaning.inputs import findings_on, require_audit_of
from seensaid.data import Dataset, DataSource, ReadOptions, read_dataset
from seensaid.findings.folder import Audit
from seensaid.findings.record import Finding
from seensaid.findings.selection import Selection
from seensaid.training.splits import Splits, choose_splits


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    data: DataSource
    reading: ReadOptions
    val: DataSource | None = None
    val_split: str | None = None
    findings: StrPath | Audit | None = None
    decisions: StrPath | None = None

    def __post_init__(self) -> None:
        if self.decisions is not None and self.findings is None:
            raise InputError("--decisions overrule an audit. Give its folder as --findings.")

    def read(self, seed: int, weighs_pairs: bool) -> tuple[Splits, PairScores | None]:
        """A method that `weighs_pairs` keeps the mismatched ones, and gets the audit's scores."""
        dataset, scores = read_dataset(self.data, self.reading), None
        dataset.require_captions()
        if self.findings is not None:
            dataset, scores = self._reviewed(dataset, self.findings, weighs_pairs)
        train, validation = choose_splits(dataset, self.data, self.reading, self.val, self.val_split)
        return Splits.of(train, validation, seed), scores if weighs_pairs else None

    def _reviewed(
        self, dataset: Dataset, findings: StrPath | Audit, weighs_pairs: bool
    ) -> tuple[Dataset, PairScores]:
        """Leave out what `clean` would drop, and take the captions that the reviewer wrote."""
        audit = Audit.open(findings)
        require_audit_of(dataset, audit)
        rule = audit.rule(Selection(), self.decisions, min_match=0 if weighs_pairs else None)
        captions, keep = dataset.captions.to_pylist(), np.ones(len(dataset), bool)

        def applied() -> Iterator[Finding]:
            for position, finding in enumerate(findings_on(dataset, audit)):
                captions[position], keep[position] = rule.decided_caption(finding), rule.keeps(finding)
                # A pair that the reviewer kept counts in full.
                yield (
                    {**finding, "match": 1.0, "words": None} if finding["id"] in rule.decisions else finding
                )

        scores = PairScores.from_findings(applied())
        if not keep.any():
            raise InputError(
                f"{audit.folder} leaves no pair of {dataset.label} to train on. Review its findings."
            )
        log.info("Following %s: %d of %d pairs are left out", audit.folder, (~keep).sum(), len(keep))
        return replace(dataset, captions=pa.array(captions, dataset.captions.type)).take(keep), scores
