"""The rules for one dataset, with the values that need a look at all of its findings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from seensaid.base.choices import require_choice
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.cleaning.edits import holds_tags, lead_of_underscores
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.rules import Rank, Rules
from seensaid.findings.decisions import Decision
from seensaid.findings.folder import Audit
from seensaid.findings.issues import DUPLICATE
from seensaid.findings.record import Finding


def plan_rules(
    is_tag_list: bool, audit: Audit, options: CleanOptions, decisions: Mapping[str, Decision]
) -> Rules:
    _require_support(audit, options)
    rules = Rules(
        issue_types=audit.issue_types, is_tag_list=is_tag_list, options=options, decisions=decisions
    )
    if options.append_unsaid:
        lists = (each["caption"] for each in audit.findings() if holds_tags(each["caption"], is_tag_list))
        rules = replace(rules, joiner="_" if sum(map(lead_of_underscores, lists)) > 0 else " ")
    if DUPLICATE in options.drop:
        rules = replace(rules, stand_ins=_stand_ins(audit, rules))
    if options.keep_best is not None:
        rules = replace(rules, lowest_rank=_lowest_rank(audit, rules, options.keep_best))
    return rules


def _require_support(audit: Audit, options: CleanOptions) -> None:
    for name in options.drop:
        require_choice("--drop name", name, audit.issue_types)
    summary = audit.summary
    checked = {*summary["issues"], *summary.get("warnings", ())} - set(summary.get("not_checked", ()))
    unchecked = [name for name in options.drop if name not in checked]
    if "warnings" not in summary and (unchecked or options.drop_sentences):
        raise InputError(
            f"{audit.folder} is from seensaid 0.1, which gave no warnings and scored no sentences. "
            "Run audit again."
        )
    if unchecked:
        log.warning("That audit did not check for %s.", " or ".join(unchecked))
    if options.edits_captions and "wrong_word" not in checked:
        log.warning("That audit checked no words, so no caption is edited. Audit without --pairs-only.")


def _stand_ins(audit: Audit, rules: Rules) -> frozenset[str]:
    """Where every pair of the copy to keep is dropped, the first sound duplicate takes its place."""
    others = tuple(name for name in rules.options.drop if name != DUPLICATE)
    rules = replace(rules, options=replace(rules.options, drop=others))
    sound: dict[str, dict[str, list[str]]] = {}  # by the id that they name, then by their image
    for finding in audit.findings():
        if (original := finding.get("duplicate_of")) is not None and _is_kept(finding, rules):
            sound.setdefault(original, {}).setdefault(finding["image"], []).append(finding["id"])
    if not sound:
        return frozenset()
    # By content, since a table that embeds its images has another name for each row.
    originals = {
        each.get("image_hash") or each["image"]: each["id"]
        for each in audit.findings()
        if each["id"] in sound
    }
    for finding in audit.findings():
        image = finding.get("image_hash") or finding["image"]
        if image in originals and finding.get("duplicate_of") is None and _is_kept(finding, rules):
            sound.pop(originals[image], None)
    return frozenset(pair_id for images in sound.values() for pair_id in next(iter(images.values())))


def _lowest_rank(audit: Audit, rules: Rules, share: float) -> Rank | None:
    """The share is of all pairs. Those that a reviewer kept fill it first, and dropped ones never do."""
    wanted, count = max(1, round(share * audit.summary["pairs"])), 0
    ranks = np.empty((audit.summary["pairs"], len(Rank._fields)))
    for finding in audit.findings():
        if not _is_kept(finding, rules):
            continue
        if finding["id"] in rules.decisions:
            wanted -= 1
        else:
            ranks[count] = Rank.of(finding)
            count += 1
    if wanted >= count:
        return None
    if wanted <= 0:
        return Rank(np.inf, np.inf, np.inf)
    return Rank(*ranks[np.lexsort(ranks[:count].T[::-1])[-wanted]].tolist())


def _is_kept(finding: Finding, rules: Rules) -> bool:
    change = rules.change(finding)
    return change is None or change.action != "drop"
