import subprocess
import sys

import pytest

from seensaid.language import ENGLISH


@pytest.mark.parametrize(
    "forms",
    "dog/dogs bus/buses bench/benches puppy/puppies tie/ties woman/women knife/knives leaf/leaves ski/skis "
    "tomato/tomatoes policeman/policemen person/people hoodie/hoodies frisbee/frisbees hot_dog/hot_dogs "
    "furniture/furniture sheep/sheep grass/grass equipment/equipment scissors/scissors "
    "rabbit/rabbits".split(),
)
def test_singular_and_plural(forms):
    one, many = forms.replace("_", " ").split("/")
    assert (ENGLISH.plural(one), ENGLISH.singular(many)) == (many, one)


def test_a_plural_of_another_sense_is_another_word():
    words = ["dogs", "arms", "glasses", "shorts", "pants", "woods", "greens", "sits"]
    assert [ENGLISH.noun_key(word) for word in words] == ["dog", "arm", *words[2:]]
    assert set(ENGLISH.concept("glass").senses).isdisjoint(ENGLISH.concept("glasses").senses)


def test_word_classes():
    assert all(map(ENGLISH.is_function_word, ["the", "is", "with", "two", "their", "s"]))
    assert not any(map(ENGLISH.is_function_word, ["1girl", "outdoors", "猫"]))
    assert all(map(ENGLISH.is_noun, ["dog", "bear", "giraffe", "long hair"]))
    assert not any(map(ENGLISH.is_noun, ["riding", "wooden", "the", "xj200"]))


@pytest.mark.parametrize(
    "tagged",
    [
        "An/DET orange/ADJ cat/NOUN eats/VERB an/DET orange/NOUN",
        "Two/NUM bears/NOUN stand/VERB by/ADP a/DET stand/NOUN",
        "A/DET man/NOUN skis/VERB on/ADP red/ADJ skis/NOUN",
        "A/DET can/NOUN can/AUX be/AUX seen/VERB in/ADP Paris/PROPN",
        "The/DET waves/NOUN that/DET can/AUX be/AUX seen/VERB",
        "A/DET hot~dog/NOUN near/ADP a/DET black/ADJ bear/NOUN in/ADP a/DET t-shirt/NOUN",
        "Young/ADJ ladies/NOUN riding/VERB horses/NOUN by/ADP a/DET small/ADJ white/ADJ parking~meter/NOUN",
        "A/DET bus/NOUN is/AUX parked/VERB by/ADP a/DET building/NOUN",
    ],
)
def test_parts_of_speech_in_context(tagged):
    expected = [tuple(each.replace("~", " ").split("/")) for each in tagged.split()]
    tokens = ENGLISH.tokens(" ".join(text for text, _ in expected))
    assert [(token.text, token.pos) for token in tokens] == expected


def test_a_replacement_takes_the_form_of_the_word():
    _, men, sitting, _, _, bench = ENGLISH.tokens("Two men sitting on a bench")
    changes = [("child", men), ("run", sitting), ("sofa", bench)]
    assert [ENGLISH.inflect(*change) for change in changes] == ["children", "running", "sofa"]
    assert list(map(ENGLISH.indefinite_article, ["Owl", "unicorn", "hour"])) == ["an", "a", "an"]


@pytest.mark.parametrize(
    ("lemma", "pos", "kind"),
    [
        ("plant", "NOUN", "plant"),
        ("table", "NOUN", "furniture"),
        ("kite", "NOUN", "artifact"),
        ("kitchen", "NOUN", "scene"),
        ("leather", "NOUN", "material"),
        ("navy", "ADJ", "colour"),
        ("three", "NUM", "count"),
        ("ride", "VERB", "action"),
        ("suggest", "VERB", "abstract"),
        ("mood", "NOUN", "abstract"),
        ("posture", "NOUN", "abstract"),
        ("photo", "NOUN", "depiction"),
        ("corner", "NOUN", "position"),
        ("london", "NOUN", "name"),
        ("ohwx", "NOUN", "unknown"),
    ],
)
def test_kinds(lemma, pos, kind):
    assert ENGLISH.concept(lemma, pos).kind == kind


def test_nothing_is_unpickled():
    script = """
import sys
sys.addaudithook(lambda event, args: event == "pickle.find_class" and sys.exit("unpickled"))
from seensaid.language import ENGLISH
for token in ENGLISH.tokens("Two zorbles blicking frobbed"):
    ENGLISH.inflect("wug", token)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
