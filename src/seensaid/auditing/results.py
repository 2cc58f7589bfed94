"""From the trust layer's arrays to one finding for each pair of the input."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from seensaid.auditing.occurrences import key_of
from seensaid.auditing.rewrites import inflected
from seensaid.auditing.unsaid import distinct_claims, seen_probabilities
from seensaid.auditing.words import WordTrust
from seensaid.data import Dataset
from seensaid.data.words import split_words
from seensaid.findings.record import (
    MISMATCH_BELOW,
    WRONG_WORD_BELOW,
    Finding,
    Unsaid,
    WordFinding,
    doubted_words,
)
from seensaid.training.encoded import EncodedPairs


class WordResults:
    def __init__(self, trust: WordTrust, wrong: np.ndarray, images: np.ndarray) -> None:
        self._trust, self._wrong, self._images = trust, wrong, images
        self.checked = len(trust.found)
        self._bounds = np.searchsorted(trust.found.pairs, np.arange(len(images) + 1))
        self._seen = seen_probabilities(trust.survey, trust.found.terms)

    def words(self, pair: int, caption: str, is_tag_list: bool) -> list[WordFinding]:
        found = self._trust.found
        checked = {found.starts[each]: each for each in range(self._bounds[pair], self._bounds[pair + 1])}
        words: list[WordFinding] = []
        for word in split_words(caption, is_tag_list):
            reliability, instead = None if key_of(word.term) in found.too_rare else 1.0, None
            if (occurrence := checked.get(word.start)) is not None:
                reliability = _short(1 - self._wrong[occurrence])
                if reliability < WRONG_WORD_BELOW:
                    instead = inflected(
                        found.terms.forms[self._trust.survey.rivals[occurrence]], like=word.text
                    )
            words.append(
                {
                    "text": word.text,
                    "start": word.start,
                    "end": word.end,
                    "reliability": reliability,
                    "instead": instead,
                }
            )
        return words

    def unsaid(self, pair: int) -> list[Unsaid]:
        image, trust = self._images[pair], self._trust
        claims = distinct_claims(trust.survey.candidates[image], self._seen[image], trust.related)
        return [{"word": trust.found.terms.forms[column][0], "seen": _short(seen)} for column, seen in claims]


def findings(
    dataset: Dataset,
    encoded: EncodedPairs,
    match: np.ndarray | None,
    similarity: np.ndarray,
    results: WordResults | None,
) -> Iterator[Finding]:
    """`match`, `similarity` and `results` cover only the usable pairs, which `encoded` holds."""
    usable = np.full(len(dataset), -1)
    usable[encoded.positions] = np.arange(len(encoded.positions))
    for row, pair, image, has_caption in zip(
        dataset.rows(), usable, dataset.image_index, dataset.has_caption(), strict=True
    ):
        finding = Finding(
            id=row["id"],
            image=row["image"],
            caption=row["caption"],
            match=None,
            similarity=None,
            words=None,
            unsaid=None,
            issues=[],
        )
        if image in encoded.faults:
            finding["issues"].append(encoded.faults[image])
        if not has_caption:
            finding["issues"].append("empty_caption")
        if pair >= 0:
            finding["similarity"] = _short(similarity[pair])
        if pair >= 0 and match is not None:
            finding["match"] = _short(match[pair])
            if results:
                finding["words"] = results.words(pair, row["caption"], dataset.is_tag_list)
                finding["unsaid"] = results.unsaid(pair)
            if _short(match[pair]) < MISMATCH_BELOW:
                finding["issues"].append("mismatched")
            elif doubted_words(finding):
                finding["issues"].append("wrong_word")
        yield finding


def _short(value: float) -> float:
    return float(f"{value:.6g}")
