"""What the scorers that ask a model share: each image is shown once, with all of its questions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.claims.claim import Claim, ParsedCaption
from seensaid.auditing.claims.scorers.questions import question_about
from seensaid.auditing.claims.table import ClaimTable, Evidence
from seensaid.vlm import CachedModel, Request


class AskingScorer:
    def __init__(
        self, batch: Batch, model: CachedModel, is_shown: np.ndarray, others: Iterable[tuple[int, str]] = ()
    ) -> None:
        """`is_shown` chooses the batch's images. `others` are more images and questions, for `answer`."""
        self._batch, self._model, self._is_shown, self._others = batch, model, is_shown, others
        self._answers: dict[int, dict[str, float | None]] = {}

    def score(self, table: ClaimTable) -> Evidence:
        images = self._batch.images[table.pairs].tolist()
        asked = [
            self._questions(claim, table.captions[pair]) if self._is_shown[image] else []
            for claim, pair, image in zip(table.claims, table.pairs, images, strict=True)
        ]
        self.ask(
            [
                *((image, each) for image, own in zip(images, asked, strict=True) for each in own),
                *self._others,
            ]
        )
        answers = [
            [self.answer(image, each) for each in own] for image, own in zip(images, asked, strict=True)
        ]
        is_true = np.array([each[0] if each else np.nan for each in answers]) * np.where(
            table.is_of("denial"), -1, 1
        )
        return self._evidence(table, is_true, answers)

    def answer(self, image: int, question: str) -> float:
        """The log odds of yes. NaN if it was not asked, or not answered."""
        found = self._answers.get(image, {}).get(question)
        return np.nan if found is None else found

    def worded(self, question: str) -> str:
        """As this kind of model is asked it."""
        return question

    def _questions(self, claim: Claim, caption: ParsedCaption) -> list[str]:
        """The first is answered with yes or no. There are none if the model cannot judge the claim."""
        return [question_about(claim)]

    def _evidence(
        self, table: ClaimTable, is_true: np.ndarray, answers: Sequence[Sequence[float]]
    ) -> Evidence:
        raise NotImplementedError

    def ask(self, questions: Iterable[tuple[int, str]]) -> None:
        """Each is an image and a question. Only the shown images are asked about."""
        by_image: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for image, question in questions:
            if self._is_shown[image]:
                by_image[image][question] = None
        requests = [
            Request(self._batch.keys[image], partial(self._batch.picture, image), list(map(self.worded, own)))
            for image, own in by_image.items()
        ]
        for (image, own), answers in zip(by_image.items(), self._model.ask(requests), strict=True):
            self._answers[image] = dict(zip(own, answers, strict=True))
