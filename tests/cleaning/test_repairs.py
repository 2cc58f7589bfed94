import pytest
from hypothesis import given
from hypothesis import strategies as st
from review.made_up import finding

from seensaid.cleaning.edits import with_words_added, with_words_fixed


@pytest.mark.parametrize(
    ("caption", "wrong", "fixed"),
    [
        ("A horse eats an apple.", {"horse": "owl", "apple": "pear"}, "An owl eats a pear."),
        ("Horse on a Sofa", {"Horse": "dog", "Sofa": "armchair"}, "Dog on an Armchair"),
        ("A HORSE RUNS", {"HORSE": "elephant"}, "AN ELEPHANT RUNS"),
        ("TV near a TV", {"TV": "laptop"}, "Laptop near a laptop"),
        ("a cat, a dog, a pig", {"cat": "unicorn", "dog": "hourglass", "pig": "umbrella"},
         "a unicorn, an hourglass, an umbrella"),
        ("a brown horse", {"horse": "owl"}, "a brown owl"),
        ("tuna salad", {"salad": "omelette"}, "tuna omelette"),
        ("🐶 a horse and a cow", {"horse": None, "cow": "ox"}, "🐶 a horse and an ox"),
    ],
)  # fmt: skip
def test_fixed_words_keep_case_and_agree_with_their_article(caption, wrong, fixed):
    assert with_words_fixed(finding("1", caption, wrong=wrong)) == fixed


@given(st.text())
def test_words_with_no_likelier_word_leave_any_caption_whole(caption):
    assert with_words_fixed(finding("1", caption, wrong=dict.fromkeys(caption.split()))) == caption


@pytest.mark.parametrize(
    ("caption", "is_tag_list", "longer"),
    [
        ("A dog. ", False, "A dog. Also visible: lamp, rug."),
        ("A dog, asleep on a sofa", False, "A dog, asleep on a sofa. Also visible: lamp, rug."),
        ('A sign says "Stop!"', False, 'A sign says "Stop!" Also visible: lamp, rug.'),
        ("dog, red sofa, indoors", False, "dog, red sofa, indoors, lamp, rug"),
        ("dog, sofa, ", False, "dog, sofa, lamp, rug"),
        ("dog", True, "dog, lamp, rug"),
    ],
)
def test_added_words_suit_sentences_and_tag_lists(caption, is_tag_list, longer):
    assert with_words_added(caption, ["lamp", "rug"], is_tag_list) == longer
