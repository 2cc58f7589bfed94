"""The parts of the rule that need a look at all of an audit's findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from posixpath import dirname
from typing import Any, Generic, TypeVar

import numpy as np

from seensaid.base.choices import require_choice
from seensaid.base.errors import InputError
from seensaid.base.partitions import POSITION, Partitions, Table, hashed, table_of, taken
from seensaid.base.progress import log
from seensaid.data.image_faults import LIKELY_CAUSES, are_many
from seensaid.findings.folder import Audit
from seensaid.findings.issues import DUPLICATE
from seensaid.findings.reading import Numbered
from seensaid.findings.rule import DropRule, Rank
from seensaid.findings.selection import Selection

Rule = TypeVar("Rule", bound=DropRule)

_LEAST_IMAGES_OF_A_LOST_FOLDER = 20


@dataclass(frozen=True)
class Plan(Generic[Rule]):
    rule: Rule
    """It lacks its stand-ins, whose number grows with the dataset."""
    stand_ins: Sequence[Callable[[], Table]]
    """Loads those of each partition."""

    def whole(self) -> Rule:
        """The rule for any finding, if there is one partition."""
        (stand_ins,) = self.stand_ins
        return with_stand_ins(self.rule, stand_ins)


def with_stand_ins(rule: Rule, stand_ins: Callable[[], Table]) -> Rule:
    return replace(rule, stand_ins=frozenset(stand_ins().get("id", ())))


def in_one_partition(audit: Audit) -> Partitions[Numbered]:
    return Partitions([lambda: enumerate(audit.findings())], sizes=[audit.summary["pairs"]])


def planned(rule: Rule, audit: Audit, findings: Partitions[Numbered] | None = None) -> Plan[Rule]:
    """`findings` are the audit's, where workers are to read them."""
    options, findings = rule.options, findings or in_one_partition(audit)
    _require_support(audit, options)
    for issue in ("missing_image", "unreadable_image"):
        _require_few(issue, audit, rule, findings)
    plan = Plan(rule, [dict] * len(findings.loaders))
    if DUPLICATE in options.drop and audit.summary["warnings"][DUPLICATE]:
        plan = Plan(rule, _stand_ins(rule, findings).loaders)
    if options.keep_best is not None:
        plan = Plan(
            replace(rule, ranks_by_similarity=not any(audit.summary["match_histogram"])), plan.stand_ins
        )
        lowest = _lowest_rank(audit, plan, findings, options.keep_best)
        plan = Plan(replace(plan.rule, lowest_rank=lowest), plan.stand_ins)
    return plan


def _require_support(audit: Audit, options: Selection) -> None:
    for name in options.drop:
        require_choice("--drop name", name, audit.issue_types)
    summary = audit.summary
    if older := [
        name for name in options.drop if name not in summary["issues"] | summary.get("warnings", {})
    ]:
        raise InputError(f"{audit.folder} is from a seensaid that did not know {older[0]}. Run audit again.")
    if options.bounds_images and not any(each.get("width") for each in audit.findings()):
        raise InputError(f"{audit.folder} holds no sizes of images. Run audit again.")
    if unchecked := [name for name in options.drop if name in summary.get("not_checked", ())]:
        log.warning("That audit did not check for %s.", " or ".join(unchecked))


def _require_few(issue: str, audit: Audit, rule: DropRule, findings: Partitions[Numbered]) -> None:
    """Many lost images have one cause, which says nothing against their pairs."""
    summary = audit.summary
    if not summary["issues"].get(issue) or issue in rule.options.drop:
        return
    if summary["settings"].get("allow_missing"):
        return
    folders = findings.mapped(partial(_lost_by_folder, issue, rule))
    found = list(folders.shuffled(itemgetter("folder"), len(findings.loaders)).each(_losses))
    images, pairs = sum(each[0] for each in found), sum(each[1] for each in found)
    if not images:
        return
    is_in_sound_folder, _, example = min(each[2] for each in found if each[2])
    if not is_in_sound_folder or are_many(images, images * summary["pairs"] / pairs):
        raise InputError(
            f"{audit.folder} found {images:,} images {issue.removesuffix('_image')}, such as {example!r}. "
            f"{LIKELY_CAUSES[issue]} Then run audit again. To drop their pairs instead, give "
            f"--drop {issue} to clean, or --allow-missing to audit."
        )


def _lost_by_folder(issue: str, rule: DropRule, findings: Numbered) -> Table:
    """A row for each folder that has lost images, and one of zeros for each that has others."""
    lost, pairs, decided, sound = dict[str, int](), Counter[str](), set[str](), set[str]()
    for position, finding in findings:
        if issue not in finding["issues"]:
            sound.add(dirname(finding["image"]))
        elif finding["id"] in rule.decisions:
            decided.add(finding["image"])
        else:
            lost.setdefault(finding["image"], position)
            pairs[dirname(finding["image"])] += 1
    sound.update(map(dirname, decided - lost.keys()))
    images, first = Counter(map(dirname, lost)), {dirname(image): image for image in reversed(lost)}
    rows = chain(
        ((0, hashed(folder), 0, 0, None) for folder in sound),
        ((lost[first[each]], hashed(each), images[each], pairs[each], first[each]) for each in images),
    )
    return table_of(rows, folder=np.uint64, images=int, pairs=int, example=object)


def _losses(table: Table) -> tuple[int, int, tuple[bool, int, str] | None]:
    """The lost images, their pairs, and the first of them: if possible, of a folder that is lost whole."""
    folders, is_lost = np.unique(table["folder"], return_inverse=True)[1], table["images"] > 0
    is_sound = np.bincount(folders, table["images"]) < _LEAST_IMAGES_OF_A_LOST_FOLDER
    is_sound[folders[~is_lost]] = True
    examples = zip(
        *(each[is_lost] for each in (is_sound[folders], table[POSITION], table["example"])), strict=True
    )
    return int(table["images"].sum()), int(table["pairs"].sum()), min(examples, default=None)


def _stand_ins(rule: DropRule, findings: Partitions[Numbered]) -> Partitions[Table]:
    """Where every pair of the copy to keep is dropped, the first sound duplicate takes its place."""
    others = tuple(name for name in rule.options.drop if name != DUPLICATE)
    rule = replace(rule, options=replace(rule.options, drop=others))
    return (
        findings.mapped(partial(_copies, rule))
        .shuffled(itemgetter("content"), len(findings.loaders))
        .mapped(_without_kept_pictures)
        .shuffled(itemgetter("group"), len(findings.loaders))
        .mapped(_first_sound_copies)
        .in_order(findings.sizes)
    )


def _copies(rule: DropRule, findings: Numbered) -> Table:
    """The sound duplicates, and every pair that is no duplicate."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for position, finding in findings:
            pair_id, image, original = finding["id"], finding["image"], finding.get("duplicate_of")
            # By content, since a table that embeds its images has another name for each row.
            content, stays = hashed(finding.get("image_hash") or image), rule.keeps(finding)
            if original is None:
                yield position, content, hashed(pair_id), stays, False, 0, None
            elif stays:
                yield position, content, hashed(original), True, True, hashed(image), pair_id

    key = np.uint64
    table = table_of(rows(), content=key, group=key, stays=bool, is_copy=bool, image=key, id=object)
    return {**table, "is_decided": np.array([each in rule.decisions for each in table["id"]], bool)}


def _without_kept_pictures(table: Table) -> Table:
    kept = table["content"][table["stays"] & ~table["is_copy"]]
    return taken(table, table["is_copy"] | ~np.isin(table["content"], kept))


def _first_sound_copies(table: Table) -> Table:
    """Of the groups whose copy to keep is among the dropped pairs. One that the reviewer kept comes first."""
    is_copy, groups, images = table["is_copy"], table["group"], table["image"]
    rows = np.flatnonzero(is_copy & np.isin(groups, groups[~is_copy]))
    rows = rows[np.argsort(~table["is_decided"][rows], kind="stable")]
    _, first, inverse = np.unique(groups[rows], return_index=True, return_inverse=True)
    return taken(table, np.sort(rows[images[rows] == images[rows[first]][inverse]]))


def _lowest_rank(audit: Audit, plan: Plan[Rule], findings: Partitions[Numbered], share: float) -> Rank | None:
    """Pairs that a reviewer kept fill the share first. Those that stay unjudged are no part of it."""
    count = len(findings.loaders)
    loaders = [
        partial(_ranks, plan.rule, *each) for each in zip(plan.stand_ins, findings.loaders, strict=True)
    ]
    ranks = Partitions(loaders, findings.workers).shuffled(itemgetter(POSITION), count)
    unjudged = sum(ranks.each(lambda table: int((table["rank"]["match"] < 0).sum())))
    if sum(ranks.sizes) == unjudged:
        raise InputError(f"{audit.folder} scored no pair that would stay, so --keep-best has none to rank.")
    below = sum(ranks.sizes) - max(1, round(share * (audit.summary["pairs"] - unjudged)))
    return Rank(*ranks.nth_smallest("rank", below)) if below > unjudged else None


def _ranks(rule: DropRule, stand_ins: Callable[[], Table], findings: Callable[[], Numbered]) -> Table:
    """Of the pairs that would stay."""
    rule, highest, lowest = with_stand_ins(rule, stand_ins), (np.inf,) * 3, (-np.inf,) * 3
    rows = (
        (position, highest if finding["id"] in rule.decisions else rule.rank(finding) or lowest)
        for position, finding in findings()
        if rule.keeps(finding)
    )
    return table_of(rows, rank=[(name, float) for name in Rank._fields])
