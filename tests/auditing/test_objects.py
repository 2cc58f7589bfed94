"""The object head's arithmetic by hand, and what the shipped one is linked to."""

import numpy as np
import pytest
import torch

from seensaid.auditing.calibration import _shipped
from seensaid.auditing.words.claims import Term
from seensaid.auditing.words.objects import Link, LinkedTerms, ObjectCalibration, ObjectHead, Refinement

BIKE, TAXI, TREE = (Term(word, "object") for word in ("bike", "taxi", "tree"))
IMAGES, KEYS = torch.tensor([[1.0, 0], [0, 1]]), np.array([b"new image", b"known image"])
CELLS = torch.tensor([[[0.0, 0], [0, 0]], [[1, 0], [0, 1]]])


@pytest.fixture
def head():
    calibration = ObjectCalibration(
        classes=["bicycle", "motorcycle", "car"],
        links=[Link(BIKE, [0, 1], 0, False), Link(TAXI, [2], -1, False)],
        details=Refinement([], 0),
        tags=Refinement([], 0),
        seen_weights=[],
        seen_above=1,
    )
    weights = {
        "whole": np.array([[1, 0], [3, 0], [-2, 0]]),
        "local": np.ones((3, 2)),
        "gain": np.array([2]),
        "bias": np.array([0, -1, 0]),
    }
    return ObjectHead(calibration, weights, np.array([b"known "]))


def test_a_term_takes_its_likeliest_class_and_a_training_image_is_not_judged(head):
    linked = LinkedTerms(head, [TREE, BIKE, TAXI])
    new, known = linked.logits(IMAGES, CELLS, KEYS)
    pooled = 2 * np.log(2)
    assert new == pytest.approx([np.nan, 3 - 1 + pooled, -2 + pooled], nan_ok=True, abs=1e-6)
    assert np.isnan(known).all()
    assert linked.breadth.tolist() == [0, 0, -1]


def test_nothing_is_judged_without_a_head_or_without_cells(head):
    assert np.isnan(LinkedTerms(None, [BIKE]).logits(IMAGES, CELLS, KEYS)).all()
    assert np.isnan(LinkedTerms(head, [BIKE]).logits(IMAGES, None, KEYS)).all()


def test_the_head_cannot_blame_what_is_plainly_seen():
    refinement = Refinement([0.5, -1, -0.25, 2], plainly_seen_below=-2)
    refined = refinement.apply(np.array([[-1.0, -6, 4], [-4, -6, 4], [-4, 6, 4]]))
    assert refined.tolist() == [6.5, -4, -7]


def test_the_shipped_links_leave_out_words_that_also_name_something_else():
    calibration = _shipped()[0].object_head.calibration
    classes = {link.term.word: {calibration.classes[n] for n in link.classes} for link in calibration.links}
    assert classes["bike"] == {"bicycle", "motorcycle"} and classes["woman"] == {"person"}
    assert not {"light", "pitcher", "controller"} & set(classes)
    assert sorted(link.classes for link in calibration.links if link.is_name) == [[n] for n in range(80)]
