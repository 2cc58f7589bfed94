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
    """The term is true only if one of these is there."""
    is_narrower: bool
    """As "taxi" is than car. The head can refute such a term, and cannot confirm it."""
    is_name: bool
    """The one term under which its class is listed as unsaid."""


class Refinement(NamedTuple):
    """From the open-vocabulary log ratio that a claim is wrong to one that also has the head's evidence."""

    weights: list[float]
    """Of the head's logit, that ratio, and a constant."""
    plainly_seen_below: float
    """Such a ratio is never raised. The thing may be drawn, or be another kind of "mouse"."""

    def apply(self, logits: np.ndarray, log_ratios: np.ndarray) -> np.ndarray:
        refined = self.weights[0] * logits + self.weights[1] * log_ratios + self.weights[2]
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
        self.is_narrower, self.is_name = np.zeros((2, len(terms)), bool)
        for column, link in self._links.items():
            self.is_narrower[column], self.is_name[column] = link.is_narrower, link.is_name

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
