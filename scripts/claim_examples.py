"""A labelled set as the audit sees it: each claim's evidence beside what is known of its truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from planting import Row

from seensaid.auditing.batch import Batch
from seensaid.auditing.checks.language import CaptionLanguage
from seensaid.auditing.checks.mismatch import Mismatch
from seensaid.auditing.checks.verdict import Verdict
from seensaid.auditing.checks.wrong_word import first_state
from seensaid.auditing.claims.claim import Term
from seensaid.auditing.claims.omissions import Candidates
from seensaid.auditing.claims.scorers.vqa import VqaScorer
from seensaid.auditing.claims.scorers.word_logits import WordLogits
from seensaid.auditing.claims.scoring import ScoredClaims, parsed_captions
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.context import Context
from seensaid.data import read_dataset

TRUE, UNKNOWN = -1, -2


@dataclass(frozen=True, kw_only=True)
class Examples:
    name: str
    rows: list[Row]
    keys: np.ndarray
    """Of each pair's image."""
    images: np.ndarray
    table: ClaimTable
    evidence: Evidence
    fit: np.ndarray
    cosines: np.ndarray
    is_read: np.ndarray
    candidates: Candidates
    answers: np.ndarray
    """On the candidates."""
    terms: list[Term]
    logits: WordLogits | None
    """Of those terms in each image, for the set on what is unsaid."""

    @classmethod
    def gather(cls, name: str, rows: list[Row], context: Context, is_for_unsaid: bool = False) -> Examples:
        """The verifier is asked either about the claims or about what is unsaid."""
        is_tags = isinstance(rows[0]["caption"], list)
        dataset = read_dataset(
            [{"image": row["image"], "tags" if is_tags else "caption": row["caption"]} for row in rows]
        )
        batch = Batch(context, dataset, context.encoder.some_images(dataset, grid=context.reads_cells))
        for check in (CaptionLanguage(), Mismatch()):
            batch.states[check.name] = check.fit(batch)
            batch.columns |= check.score(batch.states[check.name], batch)
        captions = parsed_captions(batch)
        state = first_state(batch, captions)
        scored = ScoredClaims(batch, captions, state.exempt, state.common, state.stretch)
        candidates = scored.candidates
        verifier, evidence = VqaScorer(batch, context.verifier, ~scored.is_written), scored.evidence
        if is_for_unsaid:
            verifier.ask(candidates.questions())
        else:
            evidence = evidence | verifier.score(scored.table)
        return cls(
            name=name,
            rows=rows,
            keys=batch.keys[batch.images],
            images=batch.images,
            table=scored.table,
            evidence=evidence,
            fit=batch.columns.get("fit", np.full(len(batch), np.nan)),
            cosines=Verdict.cosines(Verdict.rescalings(batch), batch),
            is_read=scored.is_read(),
            candidates=candidates,
            terms=scored.similarity.vocabulary.terms,
            logits=scored.similarity.logits if is_for_unsaid else None,
            answers=candidates.answers(verifier),
        )

    @cached_property
    def bags(self) -> np.ndarray:
        """For each claim: `TRUE`, `UNKNOWN`, or the number of a group of which at least one is wrong.

        A wrong span makes each claim that it touches wrong, or else its sentence. Without spans, a wrong
        caption is one group.
        """
        bags, count = np.full(len(self.table), UNKNOWN), 0
        for row, own in zip(self.rows, self.table.by_pair, strict=True):
            own, spans = np.array(own, int), row.get("spans")
            if row.get("foreign") or not len(own) or (spans is None and row.get("correct") is None):
                continue
            starts, ends = np.array([self.table.claims[each][:2] for each in own]).T
            is_exact = ~self.table.is_of("statement")[own]
            bags[own] = TRUE
            for start, end in row.get("unclear", ()):
                bags[own[(starts < end) & (start < ends)]] = UNKNOWN
            if not spans and row.get("correct") is False:
                bags[own], count = count, count + 1
            for start, end in spans or ():
                touched = (starts < end) & (start < ends)
                wrong = own[touched & is_exact if (touched & is_exact).any() else touched]
                bags[wrong], count = count + np.arange(len(wrong)), count + len(wrong)
        return bags
