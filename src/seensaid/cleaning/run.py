"""One run of `clean`: check the inputs, decide on each pair, and write the outputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import Location
from seensaid.cleaning.changes import Change, count_changes
from seensaid.cleaning.denied_images import drops_of_denied
from seensaid.cleaning.earlier_audits import placed_findings, positions_by_id, require_decided_pairs
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.outputs import Outputs
from seensaid.cleaning.planning import plan_rules
from seensaid.cleaning.unrepaired import Unrepaired
from seensaid.data import Dataset
from seensaid.findings.folder import AUDIT_FILES, Audit
from seensaid.findings.record import flags
from seensaid.findings.saved_decisions import decisions_file, reviewed

if TYPE_CHECKING:
    from seensaid.cleaning.recaption import Recaptioner


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """What `clean` did, or in a dry run would do."""

    pairs: int
    kept: int
    counts: Counter[tuple[str, str]] = field(repr=False)
    """Of the changes, by their action and reason."""
    _list_changes: Callable[[], list[Change]] = field(repr=False, compare=False)

    @classmethod
    def of(cls, pairs: int, kept: int, changes: Iterable[Change]) -> Cleaning:
        listed = list(changes)
        return cls(pairs=pairs, kept=kept, counts=count_changes(listed), _list_changes=listed.copy)

    @cached_property
    def changes(self) -> list[Change]:
        """Every dropped or edited pair, in the dataset's order. After a run on Ray, it is worked out here."""
        return self._list_changes()


def clean_dataset(
    dataset: Dataset,
    audit: Audit,
    decisions: Location | None,
    options: CleanOptions,
    outputs: Outputs,
    recaptioner: Recaptioner | None = None,
) -> Cleaning:
    positions = positions_by_id(dataset, audit)
    options, decided = reviewed(audit, decisions, options)
    if positions is not None:
        require_decided_pairs(dataset, positions, decided)
        if recaptioner:
            raise InputError(f"--recaption needs an audit of every pair. Audit {dataset.label} again.")
    file = decisions_file(audit, decisions)
    outputs.check(dataset, [audit.folder / name for name in AUDIT_FILES] + ([file] if file else []))
    rules = plan_rules(dataset.is_tag_list, audit, options, decided).whole()
    changes, unchecked, unrepaired = {}, {}, Unrepaired(options)
    for position, finding in placed_findings(dataset, audit, positions):
        change = rules.change(finding)
        if change and (change.action == "drop" or not outputs.ids_only):
            changes[position] = change
        if "unchecked_image" in flags(finding) and not (change and change.action == "drop"):
            unchecked[position] = finding
        if finding["id"] not in rules.decisions:
            unrepaired.add(finding, change)
    unrepaired.report()
    denied = {} if outputs.ids_only else drops_of_denied(dataset, unchecked)
    changes = dict(sorted((changes | denied).items()))
    if recaptioner:
        changes = recaptioner.revised(dataset, audit, rules, changes)
    dropped = [position for position, change in changes.items() if change.action == "drop"]
    keep = np.delete(np.arange(len(dataset)), dropped)
    outputs.write(dataset, keep, changes)
    return Cleaning.of(len(dataset), len(keep), changes.values())
