import math
from dataclasses import replace

import pytest
from huggingface_hub import constants
from tiny import read_lines
from vlm.serving import Server, completion

import seensaid
from seensaid import InputError
from seensaid.auditing.checks import verification
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.verifiers import questions
from seensaid.auditing.verifiers.choosing import with_verifier
from seensaid.auditing.verifiers.weights import Line, VerifierWeights, weights_for
from seensaid.auditing.words.findings import JudgedClaim
from seensaid.base import defaults
from seensaid.vlm import ModelChoice

PASSWORD = "a-password-for-this-test"


@pytest.fixture
def server(monkeypatch):
    """It is asked about every claim, since the true captions of the rooms raise little doubt."""
    monkeypatch.setattr(verification, "weights_for", lambda name: replace(weights_for(name), doubted_from=0))
    with Server() as running:
        yield running


@pytest.fixture
def audit(rooms, backbone, tmp_path):
    return lambda name, **more: seensaid.audit(
        rooms, tmp_path / name, backbone=backbone, cache=tmp_path / "cache", **more
    )


def reliabilities(audit, text):
    return [
        word["reliability"] for each in audit.findings() for word in each["words"] if word["text"] == text
    ]


def test_a_claim_that_the_verifier_denies_is_blamed_and_others_gain(audit, server, monkeypatch):
    def answer(image, prompt):
        said, other = ("No", "Yes") if "blue" in prompt else ("Yes", "No")
        return completion(said, {said: 0.999, other: 0.001})

    monkeypatch.setattr(VerifierWeights, "revised", lambda self, kind, wrong, yes: 0.9 if yes < 0 else 0.25)
    server.answer = answer
    verified = audit("verified", verifier_url=server.url)
    assert set(reliabilities(verified, "blue")) == {0.1} and set(reliabilities(verified, "red")) == {0.75}
    for finding in verified.findings():
        has_blue = "blue" in finding["caption"]
        assert finding["issues"] == ["wrong_word"] * has_blue
        assert [each["reliability"] for each in finding["sentences"]] == [0.1 if has_blue else 0.75]
    assert verified.summary["wrong_words"] == [{"word": "blue", "pairs": 28}]
    assert "Is there a blue wall in the image? Answer yes or no." in server.prompts
    assert any("rooms-1b. Its answers are not calibrated" in note for note in verified.summary["notes"])


def test_a_served_verifier_is_used_again_only_with_its_url(audit, server, rooms, tmp_path):
    url = server.url.replace("//", f"//me:{PASSWORD}@")
    first, asked = audit("first", verifier_url=url), len(server.requests)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in stored)

    again = audit("again", like=first, verifier_url=url)
    assert reliabilities(again, "red") == pytest.approx(reliabilities(first, "red"), abs=1e-3)
    assert len(server.requests) == asked
    with pytest.raises(InputError, match="--verifier-url"):
        seensaid.load_auditor(first)
    row, auditor = (
        read_lines(rooms)[1],
        seensaid.load_auditor(first, verifier_url=url, cache=tmp_path / "unused"),
    )
    auditor.score([rooms.parent / row["image"]], [row["caption"]])
    assert len(server.requests) > asked and not list(tmp_path.glob("unused/*-answers-*"))
    assert (
        seensaid.clean(rooms, findings=first, recaption=True, writer_url=server.url, dry_run=True).kept == 64
    )


def test_with_a_backbone_from_a_folder_no_model_is_fetched_and_the_notes_say_so(audit, monkeypatch):
    monkeypatch.delattr(ModelChoice, "open")
    result = audit("alone", thorough=True)
    assert any(note.startswith("No second model ran") for note in result.summary["notes"])
    assert result.summary["settings"]["verifier"] is None


def test_offline_the_default_verifier_is_optional_and_a_named_one_is_not(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    options = CheckOptions(thorough=True)
    assert with_verifier(options, ModelChoice(), defaults.BACKBONE) == options
    assert "no verifier" in caplog.text
    with pytest.raises(InputError, match="could not be downloaded"):
        with_verifier(
            CheckOptions(thorough=True, verifier=defaults.VERIFIER), ModelChoice(), defaults.BACKBONE
        )


def test_a_model_that_does_not_answer_is_refused_before_any_work(audit, server, tmp_path):
    server.answer = lambda image, prompt: completion("<think>")
    with pytest.raises(InputError, match="yes or no"):
        audit("refused", verifier_url=server.url)
    assert len(server.requests) == 1 and not (tmp_path / "refused").exists()


def claim(phrase, kind="object", wrong=0.5):
    return JudgedClaim(0, 1, kind, phrase, wrong)


def test_only_doubted_claims_are_asked_each_once_and_the_most_doubted_first():
    claims = [
        claim("dog", wrong=0.001),
        claim("owl", wrong=0.2),
        claim("two cats", "count", 0.9),
        claim("owl"),
    ]
    assert questions.doubted_questions(claims, 0.03) == [
        "Are there two cats in the image?",
        "Is there an owl in the image?",
    ]
    assert (
        len(questions.doubted_questions([claim(f"thing{n}") for n in range(99)], 0))
        == questions.MOST_QUESTIONS
    )


def test_an_answer_multiplies_the_odds():
    weights = VerifierWeights(verifier="any", shared=Line(1, 0), by_kind={"count": Line(0.5, math.log(2))})
    assert weights.revised("object", 0.2, -math.log(12)) == pytest.approx(0.75)  # 1:4 × 12
    assert weights.revised("count", 0.5, math.log(36)) == pytest.approx(0.25)  # 1:1 × 2 / 6
    assert weights.revised("object", 1.0, 50) == pytest.approx(1 / (1 + math.e))  # the bounds, 5 and 6


def test_a_sure_answer_of_any_verifier_can_overrule_the_first_check():
    for name in (defaults.VERIFIER, "another"):
        weights = weights_for(name)
        assert weights.revised("object", 0.9, 9) < 0.5 < weights.revised("object", 0.1, -9)
