import numpy as np
import pytest

from seensaid.metrics import human_agreement
from seensaid.metrics.tagging import presence_figures, word_figures


def test_presence_figures_by_hand():
    seen = np.array([[3, 2, 1, -1, -2, -3], [1, -1, -1, -1, -1, -1]]).T
    present = np.array([[1, 0, 1, 1, 0, 1], [1, 0, 0, 0, 0, 0]], bool).T
    named = np.array([[1, 0, 0, 0, 0, 0], [0] * 6], bool).T
    assert presence_figures(seen, present, named) == pytest.approx(
        {
            "presence_map": ((1 + 2 / 3 + 3 / 4 + 4 / 6) / 4 + 1) / 2,
            "unsaid_map": (1 / 2 + 2 / 3 + 3 / 5) / 3,
            "presence_recall": (2 / 4 + 1) / 2,
            "presence_precision": 3 / 4,
        }
    )


def test_groups_count_only_used_words_and_human_recall_only_images_with_the_usual_captions():
    scores = np.array([[4.0, 3, 2, 1]] * 3).T
    counts = np.array([[2, 0, 1, 3], [0, 2, 0, 0], [0, 0, 0, 0]]).T
    groups = {"first": np.array([1, 0, 1], bool), "unused": np.array([0, 0, 1], bool)}
    figures = word_figures({"said": scores}, counts, np.array([2, 2, 2, 3]), groups)
    phr = human_agreement(scores[:3], counts[:3], 2).precision_at_human_recall[0]
    assert figures == {
        "first": pytest.approx({"words": 1, "said_map": (1 + 2 / 3 + 3 / 4) / 3, "said_phr": phr})
    }


def test_one_caption_an_image_has_no_human_recall():
    figures = word_figures({"said": np.eye(2)}, np.eye(2), np.array([1, 1]), {"all": np.ones(2, bool)})
    assert figures == {"all": {"words": 2, "said_map": 1, "said_phr": None}}
