import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from seensaid import InputError
from seensaid.metrics import Corpus, caption_scores, caption_statistics


def sentences(shortest):
    return st.lists(st.sampled_from(["a", "dog", "cat", "runs"]), min_size=shortest, max_size=9).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(sentences(0), st.lists(sentences(1), min_size=1, max_size=4)), min_size=1, max_size=6)
)
def test_overall_and_per_image_scores_equal_pycocoevalcap(images):
    candidates, references = zip(*images, strict=True)
    pair = dict(enumerate(references)), {image: [text] for image, text in enumerate(candidates)}
    bleus = zip(*Bleu(4).compute_score(*pair, verbose=0), strict=True)
    expected = [*bleus, Rouge().compute_score(*pair), Cider().compute_score(*pair)]

    statistics = caption_statistics(Corpus.from_text(candidates, references))

    for ours, (overall, per_image) in zip(statistics.values(), expected, strict=True):
        assert ours.overall() == pytest.approx(overall, abs=1e-12)
        np.testing.assert_allclose(ours.per_image(), per_image, atol=1e-12)


def test_bleu_clips_counts_and_penalises_brevity():
    scores = caption_scores(["the the cat"], [["the cat sat down", "a cat is on the mat"]])
    assert scores["bleu1"] == pytest.approx(2 / 3 * math.exp(1 - 4 / 3))
    assert scores["bleu2"] == pytest.approx(math.sqrt(2 / 3 * 1 / 2) * math.exp(1 - 4 / 3))


def test_rouge_takes_precision_and_recall_from_different_references():
    assert caption_scores(["a red bus"], [["bus", "a big red city bus"]])["rouge_l"] == pytest.approx(1)


def test_rouge_handles_captions_longer_than_a_machine_word():
    assert caption_scores(["dog cat " * 50], [["cat dog " * 50]])["rouge_l"] == pytest.approx(0.99)


def test_cider_of_exact_two_word_captions_has_two_orders_of_four():
    assert caption_scores(["Red bus.", "blue car"], [["red bus"], ["Blue car!"]])["cider"] == pytest.approx(5)


def test_blank_references_change_nothing():
    with_blanks = caption_scores(["a bus", "a car", "a van"], [["a red bus", "."], ["  "], ["a van"]])
    assert with_blanks == caption_scores(["a bus", "a van"], [["a red bus"], ["a van"]])


@pytest.mark.parametrize(
    ("candidates", "references"),
    [([], []), (["a"], []), (["a bus"], ["a bus"]), (["a"], [[" "]]), (["a"], [[]])],
)
def test_input_that_cannot_be_scored_is_refused(candidates, references):
    with pytest.raises(InputError, match="reference"):
        caption_scores(candidates, references)
