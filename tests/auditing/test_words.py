"""From likelihood ratios to probabilities, and the choice between a mismatch and one wrong word."""

import numpy as np
import pytest

from seensaid.auditing.words.attribution import fit_prior, one_word_to_blame, outcomes
from seensaid.auditing.words.claims import parse_caption
from seensaid.auditing.words.classifier import Classifier
from seensaid.auditing.words.rates import Covariates, ErrorRates
from seensaid.auditing.words.table import ClaimTable
from seensaid.auditing.words.vocabulary import Vocabulary
from seensaid.findings.summary import wilson_interval


def posterior(log_ratios, columns, match=1.0, is_visible=True, strata=0):
    ones = np.ones(len(columns))
    claims = Covariates(strata * ones.astype(int), columns, ones, ones, (is_visible * ones) > 0)
    rates = ErrorRates.fit(log_ratios, claims, match * ones, columns.max() + 1)
    return rates.wrong_probabilities(log_ratios, claims)


def exact_ratios(wrong, rng):
    """Of unit Gaussians at 0 and 3."""
    return 3 * rng.normal(3 * wrong, 1) - 4.5


@pytest.mark.parametrize("rate", [0, 0.02, 0.2])
def test_the_rate_of_wrong_words_is_estimated_from_the_data(rate):
    rng = np.random.default_rng(0)
    found = posterior(exact_ratios(rng.random(20_000) < rate, rng), rng.integers(200, size=20_000))
    assert found.mean() == pytest.approx(rate, abs=0.006 + rate / 20)


def test_wrong_colours_raise_no_doubt_of_objects():
    rng, strata = np.random.default_rng(0), np.repeat([0, 2], 5000)
    log_ratios = exact_ratios(rng.random(10_000) < 0.1 * strata, rng)
    found = posterior(log_ratios, rng.integers(50, size=10_000) + 50 * strata, strata=strata)
    assert found[:5000].mean() < 0.005 and found[5000:].mean() == pytest.approx(0.2, abs=0.02)


def test_a_word_that_always_looks_a_little_wrong_is_not_blamed_in_clean_data():
    log_ratios, columns = np.array([-6.0] * 20_000 + [3.5] * 40), np.repeat([0, 1], [20_000, 40])
    assert posterior(log_ratios, columns).max() < 0.3


def test_words_that_no_image_shows_do_not_pass_for_a_dataset_full_of_errors():
    log_ratios, columns = np.array([3.0] * 200 + [-4.0] * 200), np.arange(400)
    assert posterior(log_ratios, columns)[:200].min() > 0.5
    assert posterior(log_ratios, columns, is_visible=log_ratios < 0).max() < 0.2


def test_mismatched_pairs_do_not_raise_that_rate():
    log_ratios, columns = np.array([9.0] * 500 + [-9.0] * 500 + [2.0]), np.zeros(1001, int)
    assert posterior(log_ratios, columns)[-1] > 0.5
    assert posterior(log_ratios, columns, match=log_ratios < 9)[-1] < 0.1


def test_a_long_caption_is_no_likelier_to_hold_an_error_and_a_repeated_claim_counts_once():
    things = "dog cat cow bus car pig boat lamp bed couch kite horse".split()
    captions = [parse_caption(" ".join(f"A {thing}." for thing in some)) for some in (things[:4], things * 2)]
    terms = [claim.term for claim in captions[1].claims[: len(things)]]
    vocabulary = Vocabulary(terms=terms, vectors=np.zeros((12, 0)), references=0, alternatives=0, exempt=[])
    table = ClaimTable.of(captions, vocabulary)
    claims = Covariates.of(table, np.ones(len(table), bool), np.zeros(len(table), bool))
    assert np.bincount(table.pairs, claims.exposure * claims.weights) == pytest.approx([4, 4])


def test_a_classifier_by_hand_with_a_group_missing():
    # The inputs are a, b, whether a is there, whether b is there, and a bias.
    hidden, output = [[1.0], [1.0], [0.0], [2.0], [0.0]], [[1.0], [0.5]]
    classifier = Classifier(
        groups={"a": 1, "b": 1}, centre=[1, 0], spread=[2, 1], hidden=hidden, output=output
    )
    logits = classifier.logits({"a": np.array([[3.0], [3.0]]), "b": np.array([[-1.0], [np.nan]])})
    assert logits[:, 0] == pytest.approx([2 / (1 + np.exp(-2)) + 0.5, 1 / (1 + np.exp(-1)) + 0.5])


def test_a_bad_fit_is_put_down_to_one_word_only_if_one_word_is_wrong_and_its_replacement_mends_it():
    owners, wrong = np.array([0, 0, 1, 1, 2, 2, 3]), np.array([1, 0, 1, 1, 0, 0, 1.0])
    rewritten, mends = np.array([0, 2, 6]), np.array([1, 1, 0.0])
    assert outcomes(owners, wrong, rewritten, mends, np.full(4, 0.25))[3] == pytest.approx([0, 0.25, 0.75])
    results = outcomes(owners, wrong, rewritten, mends, related=np.ones(4))
    assert results == pytest.approx(np.array([[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 0]]), abs=0.002)
    assert (one_word_to_blame(results, prior=0.3) > 0.5).tolist() == [True, False, False, False]
    assert fit_prior(results.repeat([90, 5, 5, 0], axis=0), np.ones(100)) > 0.9
    assert fit_prior(results.repeat([5, 45, 45, 5], axis=0), np.ones(100)) < 0.1


def test_the_wilson_interval_by_hand():
    assert wilson_interval(0.1, 100) == pytest.approx((0.0552, 0.1744), abs=1e-4)
