from pathlib import Path

from review.made_up import FINDINGS, audit_of, finding, write_pairs

from seensaid import Audit
from seensaid.findings.parquet import read_parts, write_part


def test_the_account_is_counted_from_the_findings(tmp_path):
    claims = [
        {"start": 0, "end": 1, "kind": "object", "reliability": each, "instead": None} for each in (0.9, None)
    ]
    rows = [
        *FINDINGS,
        finding("copy", "A dog.") | {"warnings": ["duplicate"], "faithfulness": 0.9, "claims": claims},
        finding("unjudged", "Koira.") | {"match": None},
        finding("left", "Out of the sample."),
    ]
    audit = audit_of(write_pairs(tmp_path / "data", rows), tmp_path / "audit", rows[:10], sample=range(10))
    assert audit.account == [
        "Read: 11. Audited: 10 pairs. Not audited: 1 (1 outside the sample).",
        "Flagged: 6 (2 mismatched, 1 wrong_word, 1 unreadable_image, 1 missing_image, 1 empty_caption). "
        "Only warned of: 1. Neither: 3.",
        "Warnings: 1 duplicate.",
        "clean would drop 5 of the sample (2 mismatched, 1 empty_caption, 1 unreadable_image, "
        "1 missing_image) and keep 5. To drop by a warning too, name it: --drop duplicate.",
        "Not checked: 4 pairs for a mismatch; 8 captions for false claims; 1 of 2 claims.",
    ]
    assert audit.account[-1] in audit._repr_html_()


def test_issues_that_share_a_pair_still_add_up(tmp_path):
    rows = [finding("a", "A dog.", 0.1) | {"issues": ["mismatched", "wrong_word"]}]
    audit = audit_of(write_pairs(tmp_path / "data", rows), tmp_path / "audit", rows)
    assert "Flagged: 1 (1 mismatched, 1 wrong_word; 1 of these on a pair" in audit.account[1]


def test_a_summary_from_before_the_account_gives_what_it_has():
    lines = Audit.open(Path(__file__).parent / "version1").account
    assert lines == ["Audited: 3 of 3 pairs.", "Flagged: 2 (1 mismatched, 1 wrong_word)."]


def test_scores_that_are_all_null_stay_numbers_in_a_frame_and_null_in_parquet(tmp_path):
    rows = [finding("a", "Koira.") | {"match": None, "similarity": None}]
    audit = audit_of(write_pairs(tmp_path / "data", rows), tmp_path / "audit", rows, noisy_share=None)
    assert audit.to_dataframe()["match"].dtype == float
    write_part(tmp_path / "parts", 0, rows)
    assert next(read_parts(tmp_path / "parts"))["match"] is None
