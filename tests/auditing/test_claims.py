"""What is taken for a claim, what may stand in its place, and how claims reach a finding."""

import numpy as np
import pytest

from seensaid.auditing.words.claims import Term, parse_caption
from seensaid.auditing.words.findings import JudgedClaim, revise, unjudged
from seensaid.auditing.words.reference import Reference, Usage
from seensaid.auditing.words.relations import Relations
from seensaid.auditing.words.rewrites import most_doubted, rewritten
from seensaid.auditing.words.table import ClaimTable
from seensaid.auditing.words.vocabulary import Vocabulary

NO_REFERENCE = Reference(terms=[], usage=Usage(*np.zeros((6, 0))))


def checked(captions, keep=()):
    """The claims of the first caption."""
    parsed = [parse_caption(caption) for caption in captions]
    table = ClaimTable.of(parsed, Vocabulary.fit(parsed, NO_REFERENCE, keep, embed=None))
    return [claim.token.text for claim, pair in zip(table.claims, table.pairs, strict=True) if pair == 0]


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A red bus is in front of the two houses.", ["red", "bus", "two", "houses"]),
        ("A man sleeping by a fire hydrant on a beach", ["man", "sleeping", "fire hydrant", "beach"]),
        ("six very tall giraffes and five grown men", ["six", "giraffes", "five", "men"]),
        ("Dog on a couch with Rose in Paris", ["Dog", "couch"]),
        ("Rose Tyler on a couch", ["couch"]),
        ("A DOG ON A COUCH", ["DOG", "COUCH"]),
        ("Puma Men Black Running Shoe", ["Black", "Running Shoe"]),
        ("a FOX-200 camera by an eos_5d", ["camera"]),
        ("The horse's posture gives the scene a calm mood.", ["horse"]),
        ("a gold-tone metal watch", ["gold", "watch"]),
        ('a sign that says "red bus"', ["sign"]),
        ("a street with no cars or buses, but a dog", ["street", "dog"]),
        ("A bench. It could hold a cat. A dog is near.", ["bench", "dog"]),
        ("a car or a truck on a bridge", ["bridge"]),
        ("eine Katze schläft auf einem sofa", []),
        ("1girl, masterpiece, no humans, red dress, best quality, umbrella", ["red dress", "umbrella"]),
        ("1girl, no_humans, red_dress, best_quality, umbrella", ["red_dress", "umbrella"]),
    ],
)
def test_what_may_be_blamed(caption, words):
    assert checked([caption, "a horse", "the sea"]) == words


def test_an_attribute_knows_its_noun():
    claims = parse_caption("Two small dogs are chasing a red and white fire truck. The cat is black.").claims
    assert {claim.term.word: claim.noun.word for claim in claims if claim.noun} == {
        "two": "dog",
        "chasing": "dog",
        "red": "fire truck",
        "white": "fire truck",
        "black": "cat",
    }
    assert [claim.sentence for claim in claims][-3:] == [0, 1, 1]


def test_the_spelling_of_a_tag_does_not_matter():
    spaced, joined = (parse_caption(f"cell{gap}phone, dog, holding{gap}umbrella") for gap in " _")
    assert spaced.named == joined.named and Term("umbrella", "object") in joined.named
    assert [claim.token[1:] for claim in spaced.claims] == [claim.token[1:] for claim in joined.claims]


@pytest.mark.parametrize("template", ["zwx, a {}", "zwx {}", "a photo of zwx {}", "cloud, a {}"])
def test_a_trigger_word_is_never_checked(template):
    assert checked([template.format(thing) for thing in "dog cat cow bus car pig".split()]) == ["dog"]


def test_a_tag_that_every_list_has_is_never_checked():
    things = "dog cat cow bus car pig".split()
    assert checked([f"{thing}, lamp, 8k" for thing in things]) == ["dog"]


def test_kept_words_are_never_checked_in_either_number():
    assert checked(["dogs by a fire hydrant and a cat"], keep=["Dog", "fire hydrant"]) == ["cat"]


def test_a_word_that_the_sample_lacked_gets_a_column_and_is_no_alternative():
    def embed(texts):
        return np.ones((len(texts), 2))

    vocabulary = Vocabulary.fit([parse_caption("a dog")] * 3, NO_REFERENCE, (), embed)
    extended = vocabulary.extended([parse_caption("a dog on a tractor")], embed)
    assert [term.word for term in extended.terms] == ["dog", "tractor"] and extended.alternatives == 1


def test_no_synonym_broader_or_narrower_word_is_an_alternative():
    words = "dog puppy cat couch sofa taxi car man woman person skier".split()
    terms = [*(Term(word, "object") for word in words), Term("red", "colour"), Term("blue", "colour")]
    vectors = np.eye(len(terms))
    related = Relations(terms, vectors).of(terms, vectors)

    def of(word, matrix):
        row = matrix[[term.word for term in terms].index(word)]
        return {term.word for term, marked in zip(terms, row, strict=True) if marked}

    assert of("red", related.excluded) == {"blue"}
    assert set(words) - of("dog", related.excluded) == {"dog", "puppy"}
    assert set(words) - of("sofa", related.excluded) == {"sofa", "couch"}
    assert set(words) - of("car", related.excluded) == {"taxi", "car"}
    assert set(words) - of("man", related.excluded) == {"man", "person", "skier"}
    assert of("man", related.named) == {"man", "woman", "person", "skier"}


@pytest.mark.parametrize(
    ("caption", "claim", "term", "expected"),
    [
        ("A sky. Then a dog sits.", 1, Term("elephant", "object"), "Then an elephant sits."),
        ("two cats on it", 1, Term("bench", "object"), "two benches on it"),
        ("some buses", 0, Term("man", "object"), "some men"),
        ("a man rides a horse", 1, Term("carrying", "action"), "a man carries a horse"),
        ("an orange bus", 0, Term("red", "colour"), "a red bus"),
    ],
)
def test_a_replacement_takes_the_form_of_the_wrong_word(caption, claim, term, expected):
    parsed = parse_caption(caption)
    assert rewritten(parsed, parsed.claims[claim], term) == expected


def test_only_the_worst_doubts_of_a_pair_are_rewritten():
    wrong, pairs = np.array([0.5, 0.9, 0.7, 0.05, 0.3]), np.array([0, 0, 0, 1, 2])
    assert most_doubted(wrong, pairs, above=0.1, per_group=2).tolist() == [1, 2, 4]


def test_a_sentence_is_as_reliable_as_its_worst_claim():
    claims = [
        JudgedClaim(2, 5, "colour", "red cat", 0.75, "black"),
        JudgedClaim(6, 9, "object", "cat", 0.25, "dog"),
        JudgedClaim(19, 31, "object", "fire hydrant", 0.9, "pole"),
    ]
    words, sentences = revise(*unjudged(parse_caption("A red cat. Nice! A fire hydrant.")), claims)
    assert [(word["reliability"], word["instead"]) for word in words] == [
        *[(1, None), (0.25, "black"), (0.75, None), (1, None), (1, None)],
        *[(0.1, None), (0.1, None)],
    ]
    assert [tuple(each.values()) for each in sentences] == [(0, 10, 0.25), (11, 16, 1), (17, 32, 0.1)]
