"""Datasets with known errors, cut from true captions and object labels, for `calibrate.py` to fit on."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from seensaid.auditing.words.claims import Claim, ParsedCaption, Term, parse_caption
from seensaid.auditing.words.reference import Reference
from seensaid.auditing.words.relations import Relations
from seensaid.auditing.words.rewrites import rewritten
from seensaid.auditing.words.visibility import is_shown
from seensaid.data.objects import Objects
from seensaid.language import ENGLISH
from seensaid.training.encoded import EncodedPairs

# Each wording serves true and false sentences alike.
ASIDES = (
    "{} can be seen nearby.",
    "The scene includes {} on one side.",
    "Further away, {} is partly visible.",
    "To the left is {}.",
)
_CHANCE_OF_KIND = {"object": 1.0, "scene": 1.0, "colour": 2.0, "count": 3.0, "action": 1.0}


class Planted(NamedTuple):
    text: str
    position: int = -1
    """A position within the wrong word, if there is one."""
    original: Term | None = None
    """What stood in its place."""


class Planter:
    def __init__(
        self, pairs: EncodedPairs, objects: Objects, reference: Reference, rng: np.random.Generator
    ) -> None:
        assert reference.vectors is not None
        self.pairs, self.objects, self.rng, self.terms = pairs, objects, rng, reference.terms
        self.captions = [[parse_caption(caption) for caption in each] for each in pairs.references()]
        self.column_of = {term: column for column, term in enumerate(self.terms)}
        self.related = Relations(self.terms, reference.vectors).of(self.terms, reference.vectors)
        self.is_visible, self.log_frequency = (
            is_shown(self.terms, reference.usage),
            reference.usage.log_frequency,
        )
        self.kinds = np.array([term.concept.kind for term in self.terms])
        labels = [parse_caption(name, is_tag_list=True).named for name in objects.classes]
        self.said = np.array(
            [self._row([term for each in image for term in each.named]) for image in self.captions]
        )
        labelled = objects.present @ np.array([self._row(terms) for terms in labels])
        self.may_be_true = (self.said | labelled).astype(np.float32) @ self.related.named > 0
        self.class_is_named = (
            self.said.astype(np.float32)
            @ self.related.named
            @ np.array([self._row(terms[:1]) for terms in labels]).T
            > 0
        )
        together = objects.present.T.astype(float) @ objects.present
        self.goes_with = together / together.diagonal().clip(min=1)[:, None]

    def cut(
        self, form: str, images: np.ndarray, share: float, captions: int = 1
    ) -> tuple[EncodedPairs, list[Planted]]:
        """`form` names the method that writes each caption, and `share` of them get an error."""
        rows, made = [], []
        for image in images:
            own = np.flatnonzero(self.pairs.dataset.image_index == image)
            for number in range(min(captions, len(own))):
                rows.append(own[number])
                made.append(getattr(self, form)(image, number, self.rng.random() < share))
        pairs, texts = (
            self.pairs.take(np.array(rows)),
            pa.array([each.text for each in made], pa.large_string()),
        )
        tags = pa.array([each.text.split(", ") for each in made]) if form == "tags" else None
        return replace(pairs, dataset=replace(pairs.dataset, captions=texts, tags=tags)), made

    def images_of_one_subject(self) -> np.ndarray:
        is_subject = (self.said.sum(0) >= 60) & self.is_visible & [term.is_noun for term in self.terms]
        return self.rng.permutation(np.flatnonzero(self.said[:, self.rng.choice(np.flatnonzero(is_subject))]))

    def first(self, image: int, number: int, is_wrong: bool) -> Planted:
        """The image's captions in their own order, so that many cuts share the true ones' vectors."""
        caption = self.captions[image][number]
        return self._swapped(image, caption) if is_wrong else Planted(caption.text)

    def short(self, image: int, number: int, is_wrong: bool) -> Planted:
        return self.first(image, self.rng.integers(len(self.captions[image])), is_wrong)

    def joined(self, image: int, number: int, is_wrong: bool) -> Planted:
        """All of the image's captions as one paragraph, which is never wrong."""
        return Planted(" ".join(caption.text.rstrip(". \n") + "." for caption in self.captions[image]))

    def attribute(self, image: int, number: int, is_wrong: bool) -> Planted:
        """A caption with a count, or else a colour. Both are too rare for `short` to give enough of them."""
        for kind in ("count", "colour"):
            for caption in self.captions[image]:
                if claims := [claim for claim in caption.claims if claim.term.kind == kind]:
                    return self._swapped(image, caption._replace(claims=claims if is_wrong else []))
        return self.first(image, number, is_wrong)

    def tags(self, image: int, number: int, is_wrong: bool) -> Planted:
        """Its labelled objects, however small, and at times one that its captions name."""
        tags = [self.objects.classes[each] for each in np.flatnonzero(self.objects.present[image])]
        tags += [self._said_noun(image) for _ in range(max(self.rng.random() < 0.3, 2 - len(tags)))]
        wrong = [self._absent_noun(image, self.rng.choice([0.01, 1]))] if is_wrong else []
        tags = [str(tag) for tag in self.rng.permutation(list(dict.fromkeys(tags + wrong)))]
        position = sum(len(tag) + 2 for tag in tags[: tags.index(wrong[0])]) if wrong else -1
        return Planted(", ".join(tags), position)

    def paragraph(self, image: int, number: int, is_wrong: bool) -> Planted:
        """A caption, then sentences on single things. The error is a word swapped or a thing invented."""
        error = self.rng.choice(["swapped", "joined", "aside"], p=[0.3, 0.2, 0.5]) if is_wrong else None
        text, position, _ = self.first(image, 0, error == "swapped")
        text = text.rstrip(". \n")
        small = [self.objects.classes[each] for each in np.flatnonzero(self.objects.present[image])]
        if error == "joined" or (not is_wrong and small and self.rng.random() < 0.3):
            thing = _with_article(self._absent_noun(image) if error else str(self.rng.choice(small)))
            position = len(text) + len(", with ") + thing.index(" ") + 1 if error else position
            text += f", with {thing} close by"
        text += "."
        true = [*self.rng.permutation(small)[:2], self._said_noun(image)]
        for thing in [*dict.fromkeys(true), *([None] if error == "aside" else [])]:
            wording, phrase = str(self.rng.choice(ASIDES)), _with_article(thing or self._absent_noun(image))
            if thing is None:
                position = len(text) + 1 + wording.index("{") + phrase.index(" ") + 1
            text += " " + wording.format(phrase).capitalize()
        return Planted(text, position)

    def _swapped(self, image: int, caption: ParsedCaption) -> Planted:
        claims = [
            each
            for each in caption.claims
            if self.is_visible[self.column_of.get(each.term, -1)] and each.term in self.column_of
        ]
        if not claims or len(caption.sentences) > 1:
            return Planted(caption.text)
        chances = np.array([_CHANCE_OF_KIND[claim.term.kind] for claim in claims])
        claim: Claim = claims[self.rng.choice(len(claims), p=chances / chances.sum())]
        if (other := self._excluded_by(image, claim.term)) is None:
            return Planted(caption.text)
        text = rewritten(caption, claim, other)
        tail = caption.sentences[0].end - claim.token.end
        return Planted(text, len(text) - tail - 1, claim.term)

    def _excluded_by(self, image: int, term: Term) -> Term | None:
        """A term of the same kind that nothing says is true. Common ones and similar nouns are likelier."""
        column = self.column_of[term]
        allowed = self.related.excluded[column] & self.is_visible & ~self.may_be_true[image]
        nearness = self.related.similarity[column] / 0.1 + 2 * (self.kinds == self.kinds[column])
        logits = 0.5 * self.log_frequency + term.is_noun * nearness
        if not allowed.any():
            return None
        return self.terms[
            self.rng.choice(len(logits), p=softmax(np.where(allowed, logits, -np.inf).astype(float)))
        ]

    def _said_noun(self, image: int) -> str:
        nouns = [self.terms[each] for each in np.flatnonzero(self.said[image])]
        words = [term.word for term in nouns if term.is_noun and term.is_concrete]
        return str(self.rng.choice(words or self.objects.classes[self.objects.present[image].argmax() :][:1]))

    def _absent_noun(self, image: int, evenness: float = 0.01) -> str:
        """Often a class that the labels lack but that goes with those that they have, as a model invents."""
        said = Term(self._said_noun(image), "object")
        if self.rng.random() < 0.3 and said in self.column_of and (other := self._excluded_by(image, said)):
            return other.word
        present = self.objects.present[image]
        chances = (present @ self.goes_with + evenness) * ~present * ~self.class_is_named[image]
        return self.objects.classes[self.rng.choice(len(chances), p=chances / chances.sum())]

    def _row(self, terms: list[Term]) -> np.ndarray:
        row = np.zeros(len(self.terms), bool)
        row[[self.column_of[term] for term in terms if term in self.column_of]] = True
        return row


def _with_article(noun: str) -> str:
    return f"{'some' if ENGLISH.is_plural(noun) else ENGLISH.indefinite_article(noun)} {noun}"
