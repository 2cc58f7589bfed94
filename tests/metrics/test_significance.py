import numpy as np
import pytest

from seensaid.metrics import Statistics, compare, interval

VALUES = np.random.default_rng(0).normal(size=2000)


def test_the_interval_of_a_mean_is_the_textbook_one():
    margin = 1.96 * VALUES.std() / np.sqrt(len(VALUES))
    ends = interval(Statistics.mean_of(VALUES), resamples=2000, seed=0)
    assert ends == pytest.approx([VALUES.mean() - margin, VALUES.mean() + margin], abs=margin / 10)


def test_the_seed_decides_the_draws():
    first, again, other = (interval(Statistics.mean_of(VALUES), 20, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_p_value_of_four_wins_in_four_is_one_in_eight():
    comparison = compare(Statistics.mean_of(np.ones(4)), Statistics.mean_of(np.zeros(4)), 10_000, seed=0)
    assert comparison.p_value == pytest.approx(2 / 2**4, abs=0.01)


def test_pairing_finds_a_steady_gain_far_below_the_spread_between_images():
    comparison = compare(Statistics.mean_of(VALUES + 0.001), Statistics.mean_of(VALUES), 99, seed=0)
    assert [comparison.difference, *comparison.interval] == pytest.approx([0.001] * 3)
    assert comparison.p_value == 0.01


def test_a_system_does_not_differ_from_itself():
    assert compare(Statistics.mean_of(VALUES), Statistics.mean_of(VALUES), 99, seed=0) == (0, [0, 0], 1)
