"""The doubted claims of a batch, as questions to a verifier."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from seensaid.auditing.batch import Batch
from seensaid.auditing.words.findings import JudgedClaim
from seensaid.language import ENGLISH
from seensaid.vlm import CachedModel, Request

MOST_QUESTIONS = 12
"""For one caption."""


def question_about(claim: JudgedClaim) -> str:
    """Yes means that the claim is true."""
    phrase, has_noun = claim.phrase, " " in claim.phrase
    if claim.kind == "colour" and not has_noun:
        return f"Is there anything {phrase} in the image?"
    if claim.kind == "action" and not has_noun:
        return f"Is someone or something {phrase} in the image?"
    if claim.kind == "count":
        return f"Are there {phrase}{'' if has_noun else ' of anything'} in the image?"
    return f"Is there {ENGLISH.indefinite_article(phrase)} {phrase} in the image?"


def doubted_questions(claims: Sequence[JudgedClaim], doubted_from: float) -> list[str]:
    """The most doubted first. A thing that is named several times is asked about once."""
    doubted = sorted(
        (claim for claim in claims if claim.wrong >= doubted_from), key=lambda claim: -claim.wrong
    )
    return list(dict.fromkeys(map(question_about, doubted)))[:MOST_QUESTIONS]


def answers_for(verifier: CachedModel, batch: Batch, doubted_from: float) -> list[dict[str, float]]:
    """For each pair, the log odds of yes by question. No word of a mismatched caption is asked about."""
    wanted = [
        [] if is_mismatched else doubted_questions(claims, doubted_from)
        for claims, is_mismatched in zip(batch.columns["claims"], batch.columns["mismatched"], strict=True)
    ]
    images = batch.images.tolist()
    by_image: dict[int, list[str]] = {}
    for image, questions in zip(images, wanted, strict=True):
        by_image.setdefault(image, []).extend(questions)
    requests = [
        Request(batch.keys[image], partial(batch.picture, image), questions)
        for image, questions in by_image.items()
    ]
    found = {
        (image, question): answer
        for (image, questions), answers in zip(by_image.items(), verifier.ask(requests), strict=True)
        for question, answer in zip(questions, answers, strict=True)
        if answer is not None
    }
    return [
        {question: found[image, question] for question in questions if (image, question) in found}
        for image, questions in zip(images, wanted, strict=True)
    ]
