"""The object head: a closed-set classifier of everyday objects, trained on labels and not on captions.

Captions leave small things out, so only labels teach how faint a true one may be. The head refines the
open-vocabulary evidence on the terms that name its classes, and knows nothing of any other term.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seensaid.auditing.words.claims import Term


class Link(NamedTuple):
    term: Term
    classes: list[int]
    """Those that the term may mean."""
    breadth: int
    """-1 if it is narrower, as "taxi" is than car: the head can refute it, and cannot confirm it. 1 if it is
    broader, as "table" is than dining table: the reverse. Else 0."""
    is_name: bool
    """The one term under which its class is listed as unsaid."""


class Refinement(NamedTuple):
    """From the open-vocabulary log ratio that a claim is wrong to one that also has the head's evidence."""

    weights: list[float]
    """Of that ratio, the head's logit, the logit of the claim's sentence (0 for a tag), and a constant."""
    plainly_seen_below: float
    """Such a ratio is never raised. The thing may be drawn, or be another kind of "mouse"."""

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        log_ratios, refined = inputs[:, 0], inputs @ self.weights[:-1] + self.weights[-1]
        return np.where(log_ratios < self.plainly_seen_below, np.minimum(refined, log_ratios), refined)


@dataclass(frozen=True, kw_only=True)
class ObjectCalibration:
    classes: list[str]
    links: list[Link]
    details: Refinement
    """For the nouns of a long caption."""
    tags: Refinement
    seen_weights: list[float]
    """From `unsaid.seen_inputs` to the logit that a thing which no caption names is there."""
    seen_above: float


class ObjectHead(NamedTuple):
    calibration: ObjectCalibration
    weights: dict[str, np.ndarray]
    """The arguments of `class_logits`."""
    trained_on: np.ndarray
    """As in `Reference`."""


def class_logits(
    images: Tensor, cells: Tensor, *, whole: Tensor, local: Tensor, gain: Tensor, bias: Tensor
) -> Tensor:
    """[images, classes]. The cells are pooled by log-sum-exp."""
    return images @ whole.T + gain * (cells @ local.T).logsumexp(1) + bias


class LinkedTerms:
    """The head, read for the terms of one vocabulary. Without a head, no term is linked."""

    def __init__(self, head: ObjectHead | None, terms: list[Term]) -> None:
        self._head = head
        link_of = {link.term: link for link in head.calibration.links} if head else {}
        self._links = {column: link_of[term] for column, term in enumerate(terms) if term in link_of}
        self.breadth, self.is_name = np.zeros(len(terms), int), np.zeros(len(terms), bool)
        for column, link in self._links.items():
            self.breadth[column], self.is_name[column] = link.breadth, link.is_name

    def logits(self, images: Tensor, cells: Tensor | None, keys: np.ndarray) -> np.ndarray:
        """[images, terms]. NaN for a term with no class, and for an image that the head was trained on."""
        found = np.full((len(images), len(self.is_name)), np.nan, np.float32)
        if self._head and cells is not None:
            weights = {
                name: torch.tensor(each, dtype=torch.float32, device=images.device)
                for name, each in self._head.weights.items()
            }
            by_class = class_logits(images, cells.float(), **weights).cpu().numpy()
            for column, link in self._links.items():
                found[:, column] = by_class[:, link.classes].max(1)
            found[np.isin(keys.astype(self._head.trained_on.dtype), self._head.trained_on)] = np.nan
        return found
