"""An audit's state of version 1 must score in every release. Never write this sample again.

It was fitted on `data/noisy.jsonl` among the samples of release 0.1.0, with their backbone.
"""

import json
from pathlib import Path

import pytest
from stored import released
from tiny import read_lines

import seensaid
from seensaid.auditing.checks.verdict import Verdict
from seensaid.auditing.checks.wrong_word import WrongWord
from seensaid.auditing.state import decode_state, encode_state

SAMPLE = Path(__file__).with_name("version1") / "audit"


def test_a_stored_state_gives_the_same_scores(tmp_path, monkeypatch):
    released.stay_inside(released.unpack(tmp_path), monkeypatch)
    stored = read_lines(SAMPLE / "findings.jsonl")
    found = list(seensaid.audit("data/noisy.jsonl", "like", like=SAMPLE).findings())
    # `match` now also weighs what speaks against a caption, which moves it a little.
    for field, tolerance in (("similarity", 0.01), ("match", 0.05)):
        assert [each[field] for each in found] == pytest.approx(
            [each[field] for each in stored], abs=tolerance
        )
    assert [each["issues"] for each in found] == [each["issues"] for each in stored]
    assert [len(each["words"] or ()) for each in found] == [len(each["words"] or ()) for each in stored]


@pytest.mark.parametrize(
    ("check", "version", "state"),
    [
        (
            WrongWord(),
            2,
            {
                "exempt": ["acme"],
                "common": [],
                "stretch": [2.0, 0.5],
                "verified_from": 0.25,
                "shift": 1.5,
                "notes": ["A note."],
            },
        ),
        (Verdict(), 1, {"stretches": {"de": [2.0, 0.5]}, "shares": [0.5, 0.25, 0.25]}),
    ],
)
def test_no_stored_field_is_lost(check, version, state):
    """A renamed field would silently take its default."""
    name = f"{check.name}.json"
    read = decode_state(check, {name: json.dumps({"version": version, "state": state}).encode()})
    assert json.loads(encode_state(check, read)[name])["state"].items() >= state.items()
