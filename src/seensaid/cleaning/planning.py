"""The rules for one dataset, with the values that need a look at all of its findings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from seensaid.base.errors import InputError
from seensaid.base.partitions import Partitions
from seensaid.base.progress import log
from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.repairs import joiner_of
from seensaid.cleaning.rules import Rules
from seensaid.cleaning.tidying.tidier import SAMPLE, Tidier
from seensaid.findings.decisions import Decision
from seensaid.findings.folder import Audit
from seensaid.findings.planning import Plan, in_one_partition, planned
from seensaid.findings.reading import Numbered


def plan_rules(
    is_tag_list: bool,
    audit: Audit,
    options: CleanOptions,
    decisions: Mapping[str, Decision],
    findings: Partitions[Numbered] | None = None,
) -> Plan[Rules]:
    _require_support(audit, options)
    rules = Rules(
        issue_types=audit.issue_types, is_tag_list=is_tag_list, options=options, decisions=decisions
    )
    findings = findings or in_one_partition(audit)
    if options.append_unsaid or options.tidy:
        step = max(1, audit.summary["pairs"] // SAMPLE)
        captions = [caption for some in findings.each(partial(_captions, step)) for caption in some]
        if options.append_unsaid:
            rules = replace(rules, joiner=joiner_of(captions, is_tag_list))
        if options.tidy:
            rules = replace(rules, tidier=Tidier.of(captions, is_tag_list))
    return planned(rules, audit, findings)


def _captions(step: int, findings: Numbered) -> list[str]:
    return [finding["caption"] for position, finding in findings if position % step == 0]


def _require_support(audit: Audit, options: CleanOptions) -> None:
    summary = audit.summary
    if options.drop_sentences and "warnings" not in summary:
        raise InputError(f"{audit.folder} is from seensaid 0.1, which scored no sentences. Run audit again.")
    if options.repairs_captions and "wrong_word" in summary.get("not_checked", ()):
        log.warning("That audit checked no words, so no caption is repaired. Audit without --pairs-only.")
