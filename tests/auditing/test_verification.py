"""Which verifier is asked, about what, and what becomes of its answers."""

import shutil

import numpy as np
import pytest
from huggingface_hub import constants
from tiny import read_lines
from vlm.serving import Server, completion

import seensaid
from seensaid import InputError
from seensaid.api import audit_run, hardware
from seensaid.auditing.claims.scorers import choosing
from seensaid.auditing.claims.scorers.choosing import with_verifier
from seensaid.auditing.claims.scoring import ScoredClaims
from seensaid.auditing.options import CheckOptions
from seensaid.base import defaults
from seensaid.vlm import ModelChoice
from seensaid.vlm.vqa import VqaModel

PASSWORD = "a-password-for-this-test"


@pytest.fixture
def server():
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


def test_a_chat_model_judges_every_claim_however_sure_the_backbone_is(audit, server):
    def answer(image, prompt):
        said, other = ("No", "Yes") if "blue" in prompt else ("Yes", "No")
        return completion(said, {said: 0.999, other: 0.001})

    server.answer = answer
    verified = audit("verified", verifier_url=server.url)
    assert max(reliabilities(verified, "blue")) < 0.2 and min(reliabilities(verified, "red")) > 0.99
    for finding in verified.findings():
        assert finding["issues"] == ["wrong_word"] * ("blue" in finding["caption"])
        assert (finding["faithfulness"] < 0.5) == ("blue" in finding["caption"])
    assert verified.summary["wrong_words"] == [{"word": "blue", "pairs": 28}]
    assert "In this image, is the wall blue? Answer yes or no." in server.prompts
    assert any("rooms-1b, whose answers are not calibrated" in note for note in verified.summary["notes"])


def test_a_chat_model_judges_any_language_and_no_answer_is_null(server, rooms, backbone, tmp_path):
    caption = "Na zdjęciu widać dużą ścianę. Przed ścianą stoi żyrafa. Podłoga jest czysta."
    rows = [{"image": str(rooms.parent / row["image"]), "caption": caption} for row in read_lines(rooms)[:2]]

    def answer(image, prompt):
        said, other = ("No", "Yes") if "żyrafa" in prompt else ("Yes", "No")
        return (
            completion("Hard to say")
            if "Podłoga" in prompt
            else completion(said, {said: 0.999, other: 0.001})
        )

    server.answer = answer
    for finding in seensaid.audit(
        rows, backbone=backbone, cache=tmp_path, verifier_url=server.url
    ).findings():
        true, false, unanswered = (each["reliability"] for each in finding["sentences"])
        assert true > 0.9 and false < 0.5 and unanswered is None and finding["issues"] == ["wrong_word"]


def test_a_vqa_model_is_shown_each_image_once_and_only_some_of_a_large_set(
    rooms, backbone, verifier, tmp_path, monkeypatch
):
    shown, ask = [], VqaModel.ask
    monkeypatch.setattr(VqaModel, "ask", lambda *arguments: shown.append(1) or ask(*arguments))
    monkeypatch.setattr(defaults, "VERIFIER", verifier)
    monkeypatch.setattr(
        hardware, "with_verifier", lambda options, choice, _: with_verifier(options, choice, "hub")
    )

    def images_shown(cache, **options):
        shown.clear()
        audit = seensaid.audit(rooms, backbone=backbone, cache=tmp_path / cache, **options)
        return len(shown), audit

    assert images_shown("small")[0] == 64
    assert images_shown("small")[0] == images_shown("quick", quick=True)[0] == 0
    monkeypatch.setattr(audit_run, "VERIFIED_IMAGES", 63)
    count, large = images_shown("large")
    assert 3 <= count <= 8 and any("most doubted" in note for note in large.summary["notes"])
    assert images_shown("like", like=large)[0] == pytest.approx(count, abs=1)
    assert images_shown("thorough", thorough=True)[0] == 64


def test_a_verifier_checks_words_where_the_backbone_has_no_text_side(rooms, vision_backbone, verifier):
    alone, verified = (
        seensaid.audit(rooms, backbone=vision_backbone, verifier=each) for each in (None, verifier)
    )
    assert set(reliabilities(alone, "wall")) == {None} and None not in reliabilities(verified, "wall")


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


def test_with_a_backbone_from_a_folder_no_model_is_fetched(audit, monkeypatch):
    monkeypatch.delattr(choosing, "locate")
    assert audit("alone").summary["settings"]["verifier"] is None


@pytest.mark.parametrize("thorough", [False, True])
def test_an_audit_does_not_go_on_without_its_verifier(monkeypatch, tmp_path, thorough):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"could not be downloaded.*--quick"):
        with_verifier(CheckOptions(thorough=thorough), ModelChoice(), defaults.BACKBONE)


def test_a_model_that_does_not_answer_is_refused_before_any_work(audit, server, tmp_path):
    server.answer = lambda image, prompt: completion("<think>")
    with pytest.raises(InputError, match="yes or no"):
        audit("refused", verifier_url=server.url)
    assert len(server.requests) == 1 and not (tmp_path / "refused").exists()


def test_true_captions_of_one_subject_hold_no_wrong_word(rooms, backbone):
    rows = [row | {"image": str(rooms.parent / row["image"])} for row in read_lines(rooms)[1::16]]
    assert [each["issues"] for each in seensaid.audit(rows, backbone=backbone).findings()] == [[]] * 4


def test_a_kept_word_is_not_blamed_through_its_sentence(server, rooms, backbone):
    def answer(image, prompt):
        said, other = ("No", "Yes") if "blue" in prompt or "żyrafa" in prompt else ("Yes", "No")
        return completion(said, {said: 0.999, other: 0.001})

    server.answer, image = answer, str(rooms.parent / "images" / "0.png")
    captions = ["A blue wall over a floor.", "It is blue.", "Przed dużą ścianą stoi żyrafa."]
    audit = seensaid.audit(
        [{"image": image, "caption": each} for each in captions],
        backbone=backbone,
        verifier_url=server.url,
        keep=["blue", "żyrafa"],
    )
    assert next(audit.findings())["issues"] == []
    assert reliabilities(audit, "blue") + reliabilities(audit, "żyrafa") == [None] * 3


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "preprocessor_config.json", None])
def test_a_verifier_with_a_missing_or_cut_file_is_refused_before_any_work(audit, verifier, tmp_path, name):
    folder = shutil.copytree(verifier, tmp_path / "blip")
    if name:
        (folder / name).unlink()
    else:
        (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-100])
    with pytest.raises(InputError, match=name or "damaged"):
        audit("refused", verifier=str(folder))
    assert not list(tmp_path.glob("cache/*"))


def test_a_caption_with_no_word_is_not_judged(rooms, backbone):
    rows = [row | {"image": str(rooms.parent / row["image"])} for row in read_lines(rooms)]
    rows[0]["caption"], rows[1]["caption"] = "😀", "..."
    emoji, dots, words, *_ = seensaid.audit(rows, backbone=backbone).findings()
    assert emoji["match"] is dots["match"] is None and words["match"] > 0.5
    assert emoji["issues"] == dots["issues"] == []


def test_claims_that_nothing_scored_do_not_make_a_caption_one_without_claims(
    rooms, vision_backbone, verifier, monkeypatch
):
    read, verify = [], ScoredClaims.verify

    def verify_one_image(scored, is_shown):
        verify(scored, np.arange(len(is_shown)) == 0)
        read.append(scored.is_read().sum())

    monkeypatch.setattr(ScoredClaims, "verify", verify_one_image)
    seensaid.audit(rooms, backbone=vision_backbone, verifier=verifier)
    assert read == [1]


def test_a_true_caption_holds_no_wrong_word_where_too_many_are_false_to_judge_pairs(rooms, backbone):
    rows = read_lines(rooms)
    pairs = [(1, 1), *((1 + 16 * (n % 4), other) for n, other in enumerate((4, 6, 7, 8, 10, 11, 14)))]
    data = [{"image": str(rooms.parent / rows[a]["image"]), "caption": rows[b]["caption"]} for a, b in pairs]
    true, *false = seensaid.audit(data, backbone=backbone).findings()
    assert true["match"] is None and true["issues"] == [] and any(each["issues"] for each in false)
