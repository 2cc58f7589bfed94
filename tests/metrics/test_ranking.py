import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from seensaid import InputError
from seensaid.metrics import average_precision, human_agreement


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=20))
def test_average_precision_equals_scikit_learn_with_ties(rows):
    scores, truth = map(np.array, zip(*rows, (2, True), strict=True))
    expected = average_precision_score(truth, scores)
    assert average_precision(scores[:, None], truth[:, None]) == pytest.approx([expected])


def test_each_word_has_its_own_average_precision_and_an_absent_word_has_none():
    scores = np.array([[0.9, 0.1, 0.5], [0.8, 0.2, 0.5], [0.7, 0.3, 0.5]])
    truth = np.array([[1, 1, 0], [0, 0, 0], [1, 0, 0]], dtype=bool)
    np.testing.assert_allclose(average_precision(scores, truth), [(1 + 2 / 3) / 2, 1 / 3, np.nan])


def test_human_agreement_worked_by_hand():
    # Ranked, the counts are 5, 1, 0, 2, 0. Human recall is 22/32, first reached at the second image.
    scores = np.array([[2.0, 0], [5, 0], [1, 0], [4, 0], [3, 0]])
    counts = np.array([[2, 0], [5, 0], [0, 0], [1, 0], [0, 0]], dtype=np.uint8)
    agreement = human_agreement(scores, counts)
    area = (4 * 1 + 0.8 * 0.96 + 1.6 * 6.4 / 7.6) / 6.4
    np.testing.assert_allclose(agreement.average_precision, [area, np.nan])
    np.testing.assert_allclose(agreement.precision_at_human_recall, [0.96, np.nan])


def test_human_agreement_interpolates_the_area_but_not_the_precision():
    # With two captions, precision runs 0, 1/2, 2/3, 5/8, and human recall is 4/5.
    agreement = human_agreement(
        -np.arange(4.0)[:, None], np.array([[0], [2], [2], [1]]), captions_per_image=2
    )
    assert agreement.average_precision == pytest.approx([0.8 * 2 / 3 + 0.2 * 5 / 8])
    assert agreement.precision_at_human_recall == pytest.approx([2 / 3])


@pytest.mark.parametrize(
    ("scores", "counts", "message"),
    [([[1.0, 2.0]], [[1]], "images, words"), ([[np.nan]], [[1]], "NaN"), ([[1.0]], [[6]], "counts")],
)
def test_arrays_that_cannot_be_ranked_are_refused(scores, counts, message):
    with pytest.raises(InputError, match=message):
        human_agreement(np.array(scores), np.array(counts))
