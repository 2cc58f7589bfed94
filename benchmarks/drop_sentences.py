"""Grade `clean --drop-sentences` on paragraphs whose mentions of objects are marked.

    python benchmarks/drop_sentences.py PAIRS.jsonl FINDINGS.jsonl

Each line of PAIRS has a `caption`, the `spans` of invented objects, and those of `present` ones.
FINDINGS may cover only some of the lines. A pair that is dropped whole loses all of its mentions.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from seensaid.cleaning.options import CleanOptions
from seensaid.cleaning.rules import Rules
from seensaid.findings.issues import issue_types


def kept_sentences(finding: dict, rules: Rules) -> list[range]:
    """Found in the caption that `clean` writes, and not by their reliability."""
    caption, change = finding["caption"], rules.change(finding)
    if change is None:
        return [range(len(caption))]
    rest, kept = change.new_caption or "", []
    for sentence in finding["sentences"] or ():
        _, found, after = rest.partition(caption[sentence["start"] : sentence["end"]])
        if found:
            rest = after
            kept.append(range(sentence["start"], sentence["end"]))
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description="Grade clean --drop-sentences.")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("findings", type=Path)
    arguments = parser.parse_args()
    answers = {row["caption"]: row for row in map(json.loads, arguments.pairs.read_bytes().splitlines())}
    rules = Rules(issue_types=issue_types({}), is_tag_list=False, options=CleanOptions(drop_sentences=True))
    counts: Counter[tuple[str, bool]] = Counter()
    findings = list(map(json.loads, arguments.findings.read_bytes().splitlines()))
    for finding in findings:
        kept = kept_sentences(finding, rules)
        for kind in ("spans", "present"):
            counts.update(
                (kind, any(start in each for each in kept)) for start, _ in answers[finding["caption"]][kind]
            )
    print(f"{len(findings)} paragraphs")
    for label, kind, is_kept in (("invented, removed", "spans", False), ("present, kept", "present", True)):
        total = counts[kind, True] + counts[kind, False]
        print(f"{label:18} {counts[kind, is_kept] / total:.1%} of {total:,} mentions")


if __name__ == "__main__":
    main()
