"""One batch's claims, with the evidence of each scorer that is asked."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.claim import Claim, ParsedCaption, Term
from seensaid.auditing.claims.documents import is_written
from seensaid.auditing.claims.extraction import parse_caption
from seensaid.auditing.claims.omissions import Candidates
from seensaid.auditing.claims.scorers.asking import AskingScorer
from seensaid.auditing.claims.scorers.chat import ChatScorer
from seensaid.auditing.claims.scorers.questions import question_about
from seensaid.auditing.claims.scorers.similarity import SimilarityScorer
from seensaid.auditing.claims.scorers.vqa import VqaScorer
from seensaid.auditing.claims.suggestions import replaced_claims, suggestion
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.claims.translation import translated_captions
from seensaid.auditing.matching.mixture import Rescaling
from seensaid.findings.record import Unsaid
from seensaid.vlm.vqa import VqaModel


def parsed_captions(batch: Batch) -> list[ParsedCaption]:
    languages, translated = batch.columns.get("language", [None] * len(batch)), translated_captions(batch)
    distinct = dict.fromkeys(
        each
        for pair, each in enumerate(zip(batch.captions, languages, strict=True))
        if pair not in translated
    )
    parsed = {(caption, code): parse_caption(caption, batch.is_tag_list, code) for caption, code in distinct}
    return [
        translated.get(pair) or parsed[each]
        for pair, each in enumerate(zip(batch.captions, languages, strict=True))
    ]


def logits_by_pair(table: ClaimTable, logits: np.ndarray, is_read: np.ndarray) -> list[np.ndarray | None]:
    """Those of each caption's checked claims, or None if it was not read."""
    parts = (logits[rows.start : rows.stop] for rows in table.by_pair)
    return [own[~np.isnan(own)] if read else None for own, read in zip(parts, is_read, strict=True)]


class ScoredClaims:
    """The backbone looks first, since what it doubts and what it sees unsaid go to the verifier too."""

    def __init__(
        self,
        batch: Batch,
        captions: Sequence[ParsedCaption],
        exempt: Collection[str],
        common: Sequence[Term],
        rescaling: Rescaling,
    ) -> None:
        context, self._batch, self.table = batch.context, batch, ClaimTable.of(captions, set(exempt))
        self.images, self.is_written = batch.images[self.table.pairs], is_written(batch)
        self.evidence: Evidence = {}
        self.verifier: AskingScorer | None = None
        self.similarity: SimilarityScorer | None = None
        self._logits: tuple[np.ndarray, np.ndarray] | None = None
        self._replaced: dict[int, Claim] = {}
        self._is_scored = np.full(len(batch.keys), context.has_text)
        if context.has_text:
            self.similarity = SimilarityScorer(batch, context.vocabulary(common, batch.embed), rescaling)
            self.evidence = self.similarity.score(self.table)
            for source in ("similarity", "head"):
                self.evidence[source][self.is_written[self.images]] = np.nan

    @cached_property
    def candidates(self) -> Candidates | None:
        """For what is unsaid."""
        if self.similarity is None or not self._batch.context.lists_unsaid:
            return None
        return Candidates.find(self.similarity, self.table, self._batch.images, self._batch.embed)

    def logits(self) -> tuple[np.ndarray, np.ndarray]:
        """As `Combiner.wrong_logits`, from the evidence so far."""
        if self._logits is None:
            self._logits = self._batch.context.combiner.wrong_logits(self.table, self.evidence)
        return self._logits

    def fits(self) -> np.ndarray:
        """For each claim, the probability that its caption fits its image."""
        fit = self._batch.columns.get("fit", np.ones(len(self._batch)))
        return np.nan_to_num(fit, nan=1.0)[self.table.pairs]

    def expected_errors(self) -> np.ndarray:
        """For each image, how many of its claims the backbone expects to be wrong.

        A caption that is surely another image's counts little, as the verifier would change nothing.
        """
        wrong = np.nan_to_num(expit(self.logits()[0]))
        return np.bincount(self.images, wrong * np.sqrt(self.fits()), len(self._batch.keys))

    def is_read(self) -> np.ndarray:
        """For each pair, whether every kind of claim was looked for."""
        is_english = np.array([caption.is_english for caption in self.table.captions], bool)
        return is_english & (self._is_scored & ~self.is_written)[self._batch.images]

    def verify(self, is_shown: np.ndarray) -> None:
        """Put the claims of these images to the verifier."""
        model = self._batch.context.verifier
        assert model is not None
        if self.similarity:
            self._replaced = replaced_claims(
                self.table, self.similarity, np.nan_to_num(expit(self.logits()[0]))
            )
        others = [(int(self.images[row]), question_about(claim)) for row, claim in self._replaced.items()]
        others += self.candidates.worth_asking(self._batch.context.combiner) if self.candidates else []
        if isinstance(model.model, VqaModel):
            self.verifier = VqaScorer(self._batch, model, is_shown & ~self.is_written, others)
        else:
            self.verifier = ChatScorer(self._batch, model, is_shown, others)
        self.evidence |= self.verifier.score(self.table)
        self._logits = None
        self._is_scored |= is_shown

    def suggestions(self, is_wrong: np.ndarray) -> dict[int, str]:
        """By row."""
        if self.verifier is None:
            return {}
        found = {
            row: suggestion(
                self.table.claims[row], int(self.images[row]), self._replaced.get(row), self.verifier
            )
            for row in np.flatnonzero(is_wrong).tolist()
        }
        return {row: word for row, word in found.items() if word}

    def unsaid(self) -> list[list[Unsaid] | None]:
        """For each pair. An English word is of no use to a caption in another language, which may name it."""
        if self.candidates is None:
            return [None] * len(self._batch)
        answers, images = self.candidates.answers(self.verifier), len(self._batch.keys)
        things = self.candidates.listed(answers, self._batch.context.combiner, images)
        return [
            things[image] if caption.is_english and not self.is_written[image] else None
            for image, caption in zip(self._batch.images, self.table.captions, strict=True)
        ]
