import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from seensaid.metrics import tokenize

CASES = {
    "": "",
    " ... -- ! ": "",
    "A man's (red) T-shirt.": "a man 's -lrb- red -rrb- t-shirt",
    "He doesn't, can't and cannot; they're gonna.": "he does n't ca n't and can not they 're gon na",
    "“It’s five o'clock”\nsaid the dogs' owner…": "it 's five o'clock said the dogs owner",
    "A black-and-white t-shirt/hat w/ dots": "a black-and-white t-shirt/hat w / dots",
    "3.5 m, 1,000-pound, 3:30pm, 50% off $5": "3.5 m 1,000-pound 3:30 pm 50 % off $ 5",
    "The '90s and the 1960's": "the '90s and the 1960 's",
    "Mr. Li of the U.S. on Main St. etc.": "mr. li of the u.s. on main st. etc.",
    "Cars wash. Trips to Wash. too": "cars wash trips to wash. too",
    "Bus No. 5 says no. Really?!": "bus no. 5 says no really ?!",
    "Plan B. The sign of N. Elm": "plan b the sign of n. elm",
    "a plate.A fork,knife--spoon": "a plate.a fork knife spoon",
    "AT&T, b&w &amp; rock'n'roll": "at&t b & w & rock 'n' roll",
    "#tag @bob a@b.com http://a.com/b?c=d :)": "#tag @bob a@b.com http://a.com/b?c=d :-rrb-",
    "Café, Собака, 一只狗。 हिन्दी น้ำ 😀": "café собака 一只狗 。 हिन्दी น้ำ",
}


def stanford_tokens(texts):
    lines = PTBTokenizer().tokenize({0: [{"caption": text} for text in texts]})[0]
    return [line.split() for line in lines]


@pytest.mark.parametrize(("text", "tokens"), CASES.items())
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_the_table_of_cases_is_the_stanford_tokenisers(java):
    assert stanford_tokens(CASES) == [tokens.split() for tokens in CASES.values()]


@pytest.mark.parametrize("name", ["scores/references.json", "coco10k/captions_train.json"])
def test_real_captions_get_the_stanford_tokens(java, shared_scores, name):
    texts = [row["caption"] for row in json.loads((shared_scores.parent / name).read_bytes())["annotations"]]
    assert [tokenize(text) for text in texts] == stanford_tokens(texts)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(categories=["Lo", "Mc"]), min_size=1))
def test_a_word_in_any_script_stays_whole(word):
    assert tokenize(f'"{word}".') == [word]


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("aAn't.,-/&;:() 1\n"))
def test_no_token_is_empty_or_holds_a_space(text):
    tokens = tokenize(text)
    assert " ".join(tokens).split() == tokens
