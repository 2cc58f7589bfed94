"""P(match) on made-up embeddings, where the truth is known."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import skewnorm
from sklearn.linear_model import Ridge

from seensaid.auditing import margins as margins_module
from seensaid.auditing.learned import learn_pair_trust
from seensaid.auditing.margins import Margins, Pairing
from seensaid.auditing.mixture import Bell, CosineScale, fit_cosines
from seensaid.auditing.pairs import PairTrust
from seensaid.auditing.rematching import repair
from seensaid.auditing.ridge import LeaveOneOutRidge
from seensaid.features.search import unit


def world(count, rng, topics=25):
    """Images in clusters, and for each a text that is a blurred copy of it."""
    topic = np.arange(count) % topics
    images = rng.normal(size=(topics, 64))[topic] + 0.8 * rng.normal(size=(count, 64))
    return images, images + 0.9 * rng.normal(size=images.shape), topic


def trust_with_noise(share, lookalike=False, count=800):
    rng = np.random.default_rng(0)
    images, texts, _ = world(count, rng)
    wrong = rng.random(count) < share
    step = 25 * rng.integers(1, count // 25, count) if lookalike else rng.integers(1, count, count)
    sources = (np.arange(count) + wrong * step) % count
    return PairTrust(Pairing(images, texts, np.arange(count), sources), None, rng), wrong, sources


@pytest.mark.parametrize(
    ("share", "lookalike"), [(0, False), (0.05, False), (0.8, False), (0.2, True), (0.6, True)]
)
def test_one_estimator_finds_the_share_and_the_pairs(share, lookalike):
    trust, wrong, _ = trust_with_noise(share, lookalike)
    assert 1 - trust.match.mean() == pytest.approx(wrong.mean(), abs=0.04)
    assert np.mean((trust.match - ~wrong) ** 2) < 0.04
    assert (np.diff(trust.match[np.argsort(trust.scores.margin)]) >= 0).all()


def test_pairs_are_judged_against_a_sample_of_a_large_set(monkeypatch):
    monkeypatch.setattr(margins_module, "BANK", 200)
    trust, wrong, _ = trust_with_noise(0.3)
    assert np.mean((trust.match < 0.5) == wrong) > 0.97


def one_subject(count, planted, scale):
    """Any of these captions is as true of one image as of another, but for the first few."""
    rng = np.random.default_rng(0)
    images, texts = rng.normal(size=64) + 0.4 * rng.normal(size=(2, count, 64))
    texts[:planted] = rng.normal(size=(planted, 64))
    return PairTrust(Pairing(images, texts, np.arange(count), np.arange(count)), scale, rng)


@pytest.mark.parametrize("count", [1, 2, 30, 300])
def test_nothing_is_flagged_where_all_images_look_alike(count):
    assert one_subject(count, planted=0, scale=None).match.min() > 0.5


def test_known_cosines_find_unrelated_captions_among_thirty():
    trust = one_subject(30, planted=3, scale=CosineScale(Bell(0.8, 0.1), Bell(0, 0.13)))
    assert np.flatnonzero(trust.match < 0.5).tolist() == [0, 1, 2]


@pytest.mark.parametrize("raised_by", [0, 0.02])
def test_a_set_with_no_right_pair_is_not_taken_for_a_clean_one(raised_by):
    scale = CosineScale(Bell(0.15, 0.03), Bell(-0.03, 0.05))
    cosines = np.random.default_rng(0).normal(raised_by - 0.03, 0.05, 3000)
    assert np.mean(fit_cosines(cosines, scale)(cosines) < 0.5) > 0.7


def test_a_pair_is_not_its_own_rival_by_hand():
    # Images 0 and 1 share text 0, and image 0 has text 1 too. Only image 2 and text 2 are left as rivals.
    texts = np.array([[0.8, 0.0, 0.6], [1.0, 0, 0], [0.28, 0, 0.96]])
    margins = Margins(
        Pairing(np.eye(3), texts, np.array([0, 1, 0, 2]), np.array([0, 0, 1, 2])), np.random.default_rng(0)
    )
    margins.chance, margins._softness = -1, 1e-4
    (margin,) = margins.of(np.array([0]), np.array([0]), np.array([0.8]))
    assert margin == pytest.approx(0.8 - 0.7 * 0.6 - 0.3 * 0.28, abs=1e-4)


def test_rejected_captions_move_to_the_image_that_they_fit():
    trust, wrong, sources = trust_with_noise(0.4)
    chosen = repair(trust)
    assert set(chosen.captions[chosen.moved]) == set(np.flatnonzero(trust.match < 0.5))
    assert wrong[chosen.captions[~chosen.moved]].mean() < 0.03
    assert np.mean(chosen.images[chosen.moved] % 25 == sources[chosen.captions[chosen.moved]] % 25) > 0.95
    assert chosen.weights[chosen.moved].max() <= 0.5


def test_matching_is_learned_from_the_data_alone():
    rng = np.random.default_rng(0)
    words = rng.random((1200, 40)) < 0.12
    images = words @ rng.normal(size=(40, 48)) + rng.normal(size=(1200, 48))
    wrong = rng.random(1200) < 0.5
    captions = csr_array(words[np.where(wrong, rng.permutation(1200), np.arange(1200))].astype(np.float32))
    trust = learn_pair_trust(images, captions, np.arange(1200), np.arange(1200), rng)
    assert np.mean((trust.match < 0.5) == wrong) > 0.9


def test_leave_one_out_ridge_equals_refitting_without_the_image():
    rng = np.random.default_rng(0)
    x, y, weights = unit(rng.normal(size=(12, 5))), rng.random((12, 3)), rng.uniform(0.2, 2, 12)
    ridge = LeaveOneOutRidge(x, csr_array(y), weights, penalty=2)
    alpha = 2 * np.cov(x.T, aweights=weights, ddof=0).trace()
    for image in range(12):
        others = np.arange(12) != image
        expected = Ridge(alpha).fit(x[others], y[others], weights[others]).predict(x[[image]])
        np.testing.assert_allclose(ridge.predict(np.array([image])) + ridge.mean_target, expected, atol=1e-4)


def test_the_bell_is_a_skew_normal_with_the_stated_moments():
    grid = np.linspace(-2, 4, 7)
    deviation = skewnorm.std(2, scale=1.5)
    expected = skewnorm.logpdf(grid, 2, loc=0.3, scale=1.5)
    np.testing.assert_allclose(Bell(skewnorm.mean(2, 0.3, 1.5), deviation).log_density(grid, 2), expected)
