"""Whether the word checks are right, with the real default models, on drawings and on photographs.

The tests share a file so that one worker runs them all, and the verifier is compiled once.
"""

from itertools import cycle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score
from tiny import SHARED, read_lines, write_lines

import seensaid
from seensaid.experiments.scenes import COLOURS, THINGS, Scene

needs_photos = pytest.mark.skipif(not (SHARED / "real").exists(), reason="needs the real data")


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


@pytest.fixture(scope="module")
def auditor():
    return seensaid.load_auditor()


def blamed(finding):
    return {word["text"]: word["instead"] for word in finding["words"] if (word["reliability"] or 1) < 0.5}


def test_one_wrong_word_is_told_from_another_images_caption(audit):
    issues = [each["issues"] for each in audit.findings()]
    assert issues[:7].count(["wrong_word"]) >= 5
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


def test_what_is_unsaid_was_drawn_and_is_not_named(audit, auditor, drawings):
    some = drawings[9:21]
    silent = auditor.score([image for image, *_ in some], ["a drawing of grass"] * len(some))
    listed = [{item["word"] for item in each["unsaid"] if item["confirmed"]} for each in silent]
    assert sum(thing in words for (_, _, thing), words in zip(some, listed, strict=True)) >= 8
    assert not any(
        words & {*THINGS, "grass"} - {thing} for (_, _, thing), words in zip(some, listed, strict=True)
    )
    for finding, (_, _, thing) in list(zip(audit.findings(), drawings, strict=True))[9:]:
        said = [item["said"] for item in finding["unsaid"]]
        assert said == sorted(said, reverse=True)
        assert thing not in {item["word"] for item in finding["unsaid"]}


def test_with_no_audit_an_unrelated_caption_is_mismatched(auditor, drawings):
    image, colour, thing = drawings[12]
    captions = [f"a drawing of a {colour} {thing}", "two men playing tennis in a stadium"]
    assert [each["issues"] for each in auditor.score([image] * 2, captions)] == [[], ["mismatched"]]


def test_a_paragraphs_false_claims_and_denials_are_its_least_reliable(auditor, drawings):
    image, colour, thing = drawings[12]
    caption = (
        f"A drawing of a {colour} {thing}. There is no dog. A hippopotamus is behind it. There is no {thing}."
    )
    (finding,) = auditor.score([image], [caption])
    true, denial, invented, false_denial = (each["reliability"] for each in finding["sentences"])
    assert min(true, denial) > 0.9 > max(invented, false_denial) >= finding["faithfulness"]
    assert {word["reliability"] for word in finding["words"] if word["text"] in ("A", "of", "is")} == {None}


def test_each_tag_is_judged_by_itself_however_it_is_spelled(auditor, drawings):
    image, _, thing = drawings[12]
    lists = [f"{thing}, grass, best quality, fire truck", f"{thing}, grass, best_quality, (fire_truck:1.3)"]
    found = [auditor.score([image], [tags])[0] for tags in lists]
    spaced, joined = ([word["reliability"] for word in each["words"]] for each in found)
    assert spaced[2] is joined[2] is None and spaced[3] < min(spaced[:2])
    assert joined[3] == pytest.approx(spaced[3], abs=0.02)


def test_claims_about_a_chart_are_not_checked(auditor, tmp_path):
    figure = Figure()
    figure.subplots().bar(["2019", "2020", "2021"], [3, 5, 4])
    figure.suptitle("Sales by year")
    figure.savefig(tmp_path / "chart.png")
    (finding,) = auditor.score(
        [tmp_path / "chart.png"], ["The chart shows that sales of cars were highest in 2020."]
    )
    assert finding["faithfulness"] is None and {word["reliability"] for word in finding["words"]} == {None}


def test_pictures_are_tagged_with_no_trained_model(drawings):
    rows = list(seensaid.tag([image for image, *_ in drawings[:12]]))
    seen = [[tag["word"] for tag in row["tags"]] for row in rows]
    assert sum(thing in words for (_, _, thing), words in zip(drawings, seen, strict=False)) >= 9
    assert all(0 <= tag["said"] <= tag["seen"] <= 1 for row in rows for tag in row["tags"])


def rows_of(name, chosen):
    path = SHARED / name
    return [row | {"image": str(path.parent / row["file_name"])} for row in read_lines(path)[chosen]]


def audited(rows, **options):
    return seensaid.audit([{name: row[name] for name in ("image", "caption")} for row in rows], **options)


@needs_photos
def test_wrong_words_and_foils_rank_below_true_ones():
    """The combiner was fitted on these sets, so this only guards it."""
    paragraphs = rows_of("real/descriptions/labelled.jsonl", slice(14))
    foils = rows_of("real/foils/pairs.jsonl", slice(0, None, 27))  # True texts and foils alternate.
    findings = list(audited(paragraphs + foils).findings())
    words = [
        (
            not any(start < each["end"] and each["start"] < end for start, end in row["spans"]),
            each["reliability"] or 1,
        )
        for row, finding in zip(paragraphs, findings, strict=False)
        for each in finding["words"]
        if each["reliability"] is not None
    ]
    assert roc_auc_score(*zip(*words, strict=True)) > 0.75
    findings, is_true = findings[len(paragraphs) :], [row["correct"] for row in foils]
    assert roc_auc_score(is_true, [each["faithfulness"] or 1 for each in findings]) > 0.8
    assert sum(bool(each["issues"]) for each, true in zip(findings, is_true, strict=True) if true) <= 2


@needs_photos
def test_a_true_caption_that_says_little_is_vague_and_stays():
    rows = rows_of("real/flickr/pairs.jsonl", slice(-200, None))
    audit = audited(rows, quick=True)
    true = [each for each, row in zip(audit.findings(), rows, strict=True) if row["correct"]]
    assert sum("mismatched" in each["issues"] for each in true) < 0.05 * len(true)
    vague = sum("vague" in each["warnings"] for each in audit.findings())
    pairs = [{name: row[name] for name in ("image", "caption")} for row in rows]
    assert len(audit.filter(pairs)) - len(audit.filter(pairs, drop="vague")) == vague > 10
