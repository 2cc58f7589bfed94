"""What is seen in an image and named by none of its captions."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress

import numpy as np

from seensaid.auditing.claims.calibration import Combiner, probabilities
from seensaid.auditing.claims.claim import Noun, Term
from seensaid.auditing.claims.scorers.asking import AskingScorer
from seensaid.auditing.claims.scorers.questions import is_there
from seensaid.auditing.claims.scorers.similarity import SimilarityScorer
from seensaid.auditing.claims.scorers.word_logits import WordLogits
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.auditing.claims.vocabulary import Embed
from seensaid.features.search import top
from seensaid.findings.record import Unsaid, rounded
from seensaid.language import ENGLISH

MOST_PER_IMAGE = 8
# The verifier is asked about a thing to which the backbone gives this chance.
_ASKED_FROM = 0.1


@dataclass(frozen=True)
class Candidates:
    """The best seen things that no caption of an image names, one word for each thing."""

    images: np.ndarray
    terms: list[Term]
    evidence: Evidence
    said: np.ndarray

    @classmethod
    def find(
        cls, scorer: SimilarityScorer, table: ClaimTable, images: np.ndarray, embed: Embed
    ) -> Candidates:
        """`images` is each pair's. Only English captions get any, as the words are English."""
        vocabulary, count = scorer.vocabulary, len(scorer.logits.whole)
        said: list[set[Term]] = [set() for _ in range(count)]
        for image, caption in zip(images, table.captions, strict=True):
            said[image].update(caption.named)
        terms, columns = sorted(set().union(*said)), vocabulary.reportable
        related = vocabulary.relations.of(terms, vocabulary.vectors_of(terms, embed))
        row_of, same = {term: row for row, term in enumerate(terms)}, vocabulary.names_the_same
        ranked = (
            top(scorer.logits.best[:, columns], 8 * MOST_PER_IMAGE)[1]
            if len(columns)
            else np.zeros((count, 0), int)
        )
        found: list[tuple[int, int, float]] = []
        for image in np.unique(images[[caption.is_english for caption in table.captions]]).tolist():
            rows, chosen = [row_of[term] for term in said[image]], list[int]()
            is_named = related.named[rows][:, columns].sum(0) > 0
            for each in ranked[image]:
                if len(chosen) < MOST_PER_IMAGE and not is_named[each] and not same[each, chosen].any():
                    chosen.append(each)
                    found.append(
                        (image, columns[each], related.similarity[rows, columns[each]].max(initial=0))
                    )
        at, word, likeness = np.array(found).reshape(-1, 3).T
        at, word = at.astype(int), word.astype(int)
        logits = WordLogits(*(each[at, word] for each in scorer.logits))
        # A look-alike of what is said is no other thing, and nor is what many captions leave out.
        evidence = logits.evidence() | {"likeness": likeness, "captions": np.log(np.bincount(images)[at])}
        return cls(at, [vocabulary.terms[each] for each in word], evidence, logits.said)

    def questions(self) -> list[tuple[int, str]]:
        nouns = (Noun(term.word, ENGLISH.is_plural(term.word), term) for term in self.terms)
        return list(zip(self.images.tolist(), map(is_there, nouns), strict=True))

    def worth_asking(self, combiner: Combiner) -> list[tuple[int, str]]:
        return list(compress(self.questions(), probabilities(combiner.unsaid, self.evidence) >= _ASKED_FROM))

    def answers(self, verifier: AskingScorer | None) -> np.ndarray:
        return np.array([verifier.answer(*each) if verifier else np.nan for each in self.questions()])

    def listed(self, answers: np.ndarray, combiner: Combiner, images: int) -> list[list[Unsaid]]:
        """For each image, the likeliest to be said first."""
        evidence = self.evidence | {"answer": answers, "vqa": answers * 0}
        seen = probabilities(combiner.unsaid, evidence)
        said = np.minimum(seen, self.said)  # Misra et al.'s P(said) = relevance × P(seen)
        things: list[list[Unsaid]] = [[] for _ in range(images)]
        for row in np.lexsort((-seen, -said)):
            if seen[row] >= combiner.listed_from:
                confirmed = None if np.isnan(answers[row]) else bool(answers[row] > 0)
                things[self.images[row]].append(
                    Unsaid(
                        word=self.terms[row].word,
                        seen=rounded(seen[row]),
                        said=rounded(said[row]),
                        confirmed=confirmed,
                    )
                )
        return things
