"""The decisions file that a reviewer exports from the report."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seensaid.base.errors import InputError
from seensaid.data.limits import MAX_CAPTION_CHARACTERS
from seensaid.findings.folder import read_versioned

VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Decision:
    keep: bool
    caption: str | None = None
    """The caption to write. Without one, a kept pair stays exactly as it is."""


def read_decisions(path: Path, fingerprint: str) -> dict[str, Decision]:
    """Decisions by pair id, provided that they were made on the dataset with this fingerprint."""
    document = read_versioned(path, "a decisions file", VERSION)
    if not isinstance(entries := document.get("decisions"), list):
        raise InputError(f"{path} has no list of decisions. Give the file that the report exports.")
    if document["dataset"]["fingerprint"] != fingerprint:
        raise InputError(
            f"{path} holds decisions on another dataset ({document['dataset']['label']}). "
            "Export them from this dataset's report."
        )
    decisions: dict[str, Decision] = {}
    for number, entry in enumerate(entries, 1):
        where = f"{path}, decision {number}"
        pair_id, decision = _parse(entry, where)
        if decisions.setdefault(pair_id, decision) != decision:
            raise InputError(f"{where} contradicts an earlier one on pair {pair_id!r}. Remove one of them.")
    return decisions


def _parse(entry: Any, where: str) -> tuple[str, Decision]:
    match entry:
        case {"id": str(pair_id), "action": "keep" | "drop" as action}:
            if isinstance(caption := entry.get("caption"), str | None):
                _check_caption(caption or "", where)
                return pair_id, Decision(keep=action == "keep", caption=caption)
    raise InputError(
        f'{where} is malformed. Write it like {{"id": "17", "action": "keep", "caption": "A dog."}}; '
        'the action may also be "drop", and the caption may be left out.'
    )


def _check_caption(caption: str, where: str) -> None:
    """The copy must be a dataset that can be read."""
    if len(caption) > MAX_CAPTION_CHARACTERS:
        raise InputError(f"{where}: its caption is over the limit of {MAX_CAPTION_CHARACTERS:,}. Shorten it.")
    if re.search("[\ud800-\udfff]", caption):
        raise InputError(f"{where}: its caption holds half an emoji, which is not valid text. Remove that.")
