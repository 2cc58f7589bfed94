import pytest

from seensaid.language.detection import LanguagePrior, language_likelihoods
from seensaid.language.names import listed_names

ENGLISH_SET = LanguagePrior({"en": 1.0})


@pytest.mark.parametrize(
    ("caption", "code"),
    [
        ("der Hund hat die Katze", "de"),
        ("un perro duerme en el sofá", "es"),
        ("UN CHIEN DORT SUR LE CANAPÉ", "fr"),
        ("собака", "ru"),
        ("红色汽车", "zh"),
        ("赤い車", "ja"),
        ("a sign that says 停车", "en"),
        ("Fila Men Verona Navy Polo", "en"),
        ("1girl, solo, long_hair, sombrero", "en"),
        ("pizza\nhttps://example.org/ein/bild/von/einer/pizza", "en"),
        ("2007 🐈", None),
    ],
)
def test_a_caption_in_an_english_set(caption, code):
    assert ENGLISH_SET.choose(language_likelihoods(caption)) == code


def test_the_set_decides_a_doubtful_caption():
    def last_of(*captions):
        likelihoods = list(map(language_likelihoods, captions))
        return LanguagePrior.fit(likelihoods).choose(likelihoods[-1])

    assert last_of("犬が走っている", "赤い車", "白い猫", "犬") == "ja"
    assert last_of("一只狗在跑", "红色汽车", "犬") == "zh"


def test_names():
    assert [listed_names(codes) for codes in (["el"], ["pl", "th", "?"])] == [
        "Modern Greek",
        "Polish, Thai and ?",
    ]
