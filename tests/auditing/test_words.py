import numpy as np
import pytest

from seensaid.auditing.words.classifier import ErrorRates
from seensaid.auditing.words.occurrences import Occurrences, Terms
from seensaid.auditing.words.rewrites import inflected, most_doubted
from seensaid.findings.summary import wilson_interval


def occurrences(captions, keep, offered):
    return Occurrences.find(Terms.fit(captions, False, keep, offered), captions, False)


def wrong_probabilities(log_ratios, columns, weights, is_visible=True):
    rates = ErrorRates.fit(log_ratios, columns, weights, np.broadcast_to(is_visible, columns.max() + 1))
    return rates.wrong_probabilities(log_ratios, columns, weights)


def checked(captions, keep=(), offered=()):
    found = occurrences(captions, keep, offered)
    spans = zip(found.pairs, found.starts, found.ends, strict=True)
    return [captions[pair][start:end] for pair, start, end in spans if pair == 0]


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A red bus is in front of the two houses.", ["red", "bus", "houses"]),
        ("Dog on a couch with Rose in Paris", ["Dog", "couch"]),
        ("Rose Tyler on a couch", ["couch"]),
        ("A bathroom at Maple Suites Toronto South", ["bathroom"]),
        ("a dog with london on a couch", ["dog", "couch"]),
        ("A DOG ON A COUCH", ["DOG", "COUCH"]),
        ("a FOX-200 camera by an eos_5d", ["camera"]),
        ("friends in winter clothes by a curb", ["winter"]),
        ("Tiger Woods, no humans, green grass, Rose, blue sky", ["green grass", "blue sky"]),
        ("eine Katze schläft auf einem sofa", []),
        ("a street with no cars", ["street"]),
        ("1girl, long hair, red dress, blue sky", ["long hair", "red dress", "blue sky"]),
    ],
)
def test_what_may_be_blamed(caption, words):
    assert checked([caption, "a horse", "the sea"]) == words


@pytest.mark.parametrize("template", ["zwx, a {}", "zwx {}", "a photo of zwx {}", "marble {}", "cloud, a {}"])
def test_a_trigger_word_is_never_checked(template):
    captions = [template.format(thing) for thing in ("dog", "cat", "cow", "bus")]
    assert checked(captions) == checked(captions, offered=["zwx", "marble"]) == ["dog"]


def test_kept_words_and_parts_of_tags_still_name_things():
    found = occurrences(["a woman", "holding_umbrella"], ["woman"], offered=[])
    named = [found.terms.words[column] for column in found.said.matrix.nonzero()[1]]
    assert named == ["woman", "umbrella"] and len(found) == 0


def test_kept_words_are_never_checked_in_either_number():
    assert checked(["two dogs by a fire hydrant and a cat"], keep=["Dog", "fire hydrant"]) == ["cat"]


@pytest.mark.parametrize("rate", [0, 0.02, 0.3])
def test_the_rate_of_wrong_words_is_estimated_from_the_data(rate):
    rng = np.random.default_rng(0)
    wrong = rng.random(20_000) < rate
    log_ratios = 3 * rng.normal(3 * wrong, 1) - 4.5  # exact, for unit Gaussians at 0 and 3
    found = wrong_probabilities(log_ratios, rng.integers(200, size=len(wrong)), np.ones(len(wrong)))
    assert found.mean() == pytest.approx(rate, abs=0.004 + rate / 20)


def test_a_word_that_always_looks_a_little_wrong_is_not_blamed_in_clean_data():
    log_ratios, columns = np.array([-6.0] * 20_000 + [3.5] * 40), np.repeat([0, 1], [20_000, 40])
    assert wrong_probabilities(log_ratios, columns, np.ones(len(columns))).max() < 0.2


def test_words_that_no_image_shows_do_not_pass_for_a_dataset_full_of_errors():
    log_ratios, columns, weights = np.array([3.0] * 200 + [-4.0] * 200), np.arange(400), np.ones(400)
    assert wrong_probabilities(log_ratios, columns, weights)[:200].min() > 0.5
    assert wrong_probabilities(log_ratios, columns, weights, is_visible=log_ratios < 0).max() < 0.1


def test_mismatched_pairs_do_not_raise_that_rate():
    log_ratios, columns = np.array([9.0] * 500 + [-9.0] * 500 + [2.0]), np.zeros(1001, int)
    assert wrong_probabilities(log_ratios, columns, np.ones(1001))[-1] > 0.5
    assert wrong_probabilities(log_ratios, columns, (log_ratios < 9) * 1.0)[-1] < 0.1


def test_only_the_worst_doubts_of_a_pair_get_a_second_look():
    wrong, pairs = np.array([0.5, 0.9, 0.7, 0.05, 0.3]), np.array([0, 0, 0, 1, 2])
    assert most_doubted(wrong, pairs, above=0.1, per_pair=2).tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    ("forms", "like", "expected"),
    [
        (["dogs", "dog"], "Cat", "dog"),
        (["bench"], "cats", "benches"),
        (["man", "men"], "buses", "men"),
        (["sheep"], "cows", "sheep"),
        (["standing"], "sits", "standing"),
    ],
)
def test_a_suggestion_takes_the_number_of_the_wrong_word(forms, like, expected):
    assert inflected(forms, like) == expected


def test_the_wilson_interval_by_hand():
    assert wilson_interval(0.1, 100) == pytest.approx((0.0552, 0.1744), abs=1e-4)
