"""Whether the word checks are right, with the real default backbone, on drawings whose truth is known."""

from itertools import cycle

import numpy as np
import pytest
from tiny import write_lines

import seensaid
from seensaid.experiments.scenes import COLOURS, THINGS, Scene


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    """Each image's path, colour and thing. Every second one has a sun."""
    folder, rng, drawn = tmp_path_factory.mktemp("drawings"), np.random.default_rng(0), []
    for n, colour, thing in zip(range(30), cycle(COLOURS), cycle(THINGS)):
        Scene([(colour, thing)], has_sun=n // 6 % 2 == 0).draw(rng).save(folder / f"{n}.png")
        drawn.append((str(folder / f"{n}.png"), colour, thing))
    return drawn


@pytest.fixture(scope="module")
def audit(drawings, tmp_path_factory):
    """First come four wrong colours, three wrong objects and two captions of other images."""
    captions = [f"a drawing of a {colour} {thing} on the grass" for _, colour, thing in drawings]
    for n, wrong in enumerate(["pink", "orange", "brown", "purple", "church", "bus", "kite"]):
        captions[n] = captions[n].replace(drawings[n][1 if n < 4 else 2], wrong)
    captions[7:9] = ["a plate of spaghetti on a kitchen table", "two men playing tennis in a stadium"]
    rows = [
        {"image": image, "caption": caption} for (image, *_), caption in zip(drawings, captions, strict=True)
    ]
    folder = tmp_path_factory.mktemp("audit")
    return seensaid.audit(write_lines(folder / "pairs.jsonl", rows), folder / "out")


def blamed(finding):
    return {word["text"]: word["instead"] for word in finding["words"] if word["reliability"] < 0.5}


def test_one_wrong_word_is_told_from_another_images_caption(audit):
    issues = [each["issues"] for each in audit.findings()]
    assert issues[:7].count(["wrong_word"]) >= 4 and all(issues[:7])
    assert issues[7:9] == [["mismatched"]] * 2
    assert not any(issues[9:12])


def test_what_is_offered_instead_is_what_was_drawn(audit, drawings):
    offers = [
        (instead, drawn[1 if n < 4 else 2])
        for n, (finding, drawn) in enumerate(zip(audit.findings(), drawings[:7], strict=False))
        for instead in blamed(finding).values()
        if instead
    ]
    assert offers and all(instead == truth for instead, truth in offers)


def test_what_is_unsaid_was_drawn_and_is_not_named(audit, drawings):
    auditor, some = seensaid.load_auditor(audit), drawings[9:21]
    silent = auditor.score([image for image, *_ in some], ["a drawing of grass"] * len(some))
    listed = [{item["word"] for item in each["unsaid"]} for each in silent]
    assert sum(thing in words for (_, _, thing), words in zip(some, listed, strict=True)) >= 8
    assert not any(
        words & {*THINGS, "grass"} - {thing} for (_, _, thing), words in zip(some, listed, strict=True)
    )
    for finding, (_, _, thing) in list(zip(audit.findings(), drawings, strict=True))[9:]:
        said = [item["said"] for item in finding["unsaid"]]
        assert said == sorted(said, reverse=True) and thing not in {
            item["word"] for item in finding["unsaid"]
        }


def test_the_false_sentence_of_a_paragraph_is_marked_even_for_a_word_that_the_sample_lacked(audit, drawings):
    image, colour, thing = drawings[12]
    caption = (
        f"A drawing of a {colour} {thing}. The mood is calm. A hippopotamus is behind it. There is no dog."
    )
    (finding,) = seensaid.load_auditor(audit).score([image], [caption])
    reliabilities = [each["reliability"] for each in finding["sentences"]]
    assert reliabilities[1] == reliabilities[3] == 1 and reliabilities[0] > 0.9
    assert reliabilities[2] == min(reliabilities) < 0.99


def test_each_tag_is_judged_by_itself_however_it_is_spelled(audit, drawings):
    image, _, thing = drawings[12]
    lists = [f"{thing}, grass, best{gap}quality, fire{gap}truck, blue{gap}sky" for gap in " _"]
    found = [seensaid.load_auditor(audit).score([image], [tags])[0] for tags in lists]
    spaced, joined = ([word["reliability"] for word in each["words"]] for each in found)
    assert spaced == pytest.approx(joined, abs=1e-3) and np.argmin(spaced) == 3 and spaced[2] == 1


def test_one_pair_is_not_compared_with_itself(drawings):
    """The classifier takes a spread of nothing for strong evidence."""
    for image, *_ in drawings[12:15]:
        alone = seensaid.audit([{"image": image, "caption": "a drawing of grass"}])
        sure = {each["word"] for each in next(alone.findings())["unsaid"] if each["seen"] > 0.8}
        assert sure and sure <= {*THINGS, "sun", "sky", "roof", "window", "door"}


def test_the_object_head_blames_an_absent_class_but_not_another_sense_of_its_word(audit, drawings):
    image, colour, thing = drawings[12]
    endings = ["There is a keyboard.", "There is a piano keyboard.", "It has close ties to folk art."]
    captions = [f"A drawing of a {colour} {thing}. {ending}" for ending in endings]
    absent, compound, figurative = (
        seensaid.load_auditor(audit).score([image], [caption])[0]["sentences"][1]["reliability"]
        for caption in captions
    )
    assert absent < min(compound, figurative) and figurative > 0.5
