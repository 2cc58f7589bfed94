import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seensaid.data.lexicon import is_function_word, is_noun, lemma, singular
from seensaid.data.words import Mentions, split_words


@pytest.mark.parametrize(
    ("caption", "units"),
    [
        ("A cat, asleep on a car.", ["A", "cat", "asleep", "on", "a", "car"]),
        ("1girl, long hair,blue sky , ", ["1girl", "long hair", "blue sky"]),
        (
            "A red, white, and blue bus parked by the road",
            "A red white and blue bus parked by the road".split(),
        ),
        ("🐈 café बिल्ली 猫", ["café", "बिल्ली", "猫"]),
    ],
)
def test_units(caption, units):
    assert [word.text for word in split_words(caption)] == units


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.booleans())
def test_offsets_point_at_the_word(caption, is_tag_list):
    assert all(caption[word.start : word.end] == word.text for word in split_words(caption, is_tag_list))


def test_a_word_is_never_found_inside_a_longer_one():
    captions = ["cattle near a carpet", "a Cat, asleep on a car.", "cat and cat"]
    mentions = Mentions.find(([word.term for word in split_words(each)] for each in captions), ["cat", "car"])
    assert mentions.matrix.toarray().tolist() == [[0, 0], [1, 1], [1, 0]]
    assert mentions.by_image(np.array([0, 1, 1]), 2).toarray().tolist() == [[0, 0], [2, 1]]


@pytest.mark.parametrize(
    "forms",
    "dog/dogs bus/buses bench/benches horse/horses puppy/puppies tie/ties woman/women knife/knives "
    "giraffe/giraffes glass/glass ski/skis plane/planes".split(),
)
def test_a_noun_and_its_plural_share_a_key(forms):
    one, many = forms.split("/")
    assert singular(one) == singular(many)


def test_word_classes():
    assert all(map(is_function_word, ["the", "is", "with", "two", "their", "s"]))
    assert all(map(is_noun, ["dog", "ride", "giraffe", "long hair"]))
    assert not any(map(is_noun, ["riding", "wooden", "the", "xj200"]))


def test_a_plural_shares_a_lemma_only_with_a_singular_of_the_same_sense():
    words = ["dogs", "buses", "women", "shorts", "glasses", "greens", "sits"]
    assert [lemma(word) for word in words] == ["dog", "bus", "woman", *words[3:]]
