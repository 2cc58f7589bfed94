"""Duplicates, leaks and image quality, on generated pictures and with a backbone that knows none of them."""

import shutil
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from tiny import write_lines

import seensaid
from seensaid.auditing import batching
from seensaid.auditing.pictures import neighbours
from seensaid.auditing.pictures.fingerprints import Fingerprints
from seensaid.auditing.pictures.grouping import originals
from seensaid.base import partitions
from seensaid.experiments import alterations
from seensaid.features.measurements import Measurements, measure


def picture(seed, size=(200, 150)):
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(60, 256, (4, 5, 3), np.uint8)).resize(size)
    for x, y, width, height in rng.random((6 * size[0] // 200 + 8, 4)) * (*size, 60, 60):
        ImageDraw.Draw(image).ellipse((x, y, x + width, y + height), tuple(rng.integers(0, 256, 3)))
    return image


def shirt(colour, logo=None):
    image = Image.new("RGB", (150, 200), "white")
    draw = ImageDraw.Draw(image)
    draw.polygon(
        [(10, 60), (50, 30), (100, 30), (140, 60), (115, 80), (115, 180), (35, 180), (35, 80)], colour
    )
    if logo:
        draw.ellipse((85, 60, 97, 72), logo)
    return image


def write(folder, images):
    """As PNG, since a JPEG is decoded at about the size of the backbone's input, here 24 pixels."""
    folder.mkdir(exist_ok=True)
    for name, image in images.items():
        image.save(folder / f"{name}.png", compress_level=1)
    return [{"id": name, "image": f"{name}.png", "caption": f"A red {name} wall."} for name in images]


def audited(folder, rows, backbone, **options):
    audit = seensaid.audit(
        write_lines(folder / "pairs.jsonl", rows), backbone=backbone, pairs_only=True, **options
    )
    return {finding["id"]: finding for finding in audit.findings()}


def copies_in(findings):
    assert all(("duplicate" in each["warnings"]) == bool(each["duplicate_of"]) for each in findings.values())
    return {pair_id: each["duplicate_of"] for pair_id, each in findings.items() if each["duplicate_of"]}


def prints_of(images):
    values = np.stack([measure(image, np.asarray(image), image.size) for image in images])
    keys = np.array([b"%d" % number for number in range(len(images))], "S16")
    return Fingerprints.of(keys, np.zeros((len(images), 1)), Measurements(values), np.zeros(1))


@pytest.mark.parametrize("in_batches", [False, True])
def test_copies_name_the_largest_and_further_captions_are_no_copies(
    tmp_path, backbone, monkeypatch, in_batches
):
    if in_batches:
        monkeypatch.setattr(batching, "SAMPLE_IMAGES", 10)
        monkeypatch.setattr(batching, "BATCH_IMAGES", 4)
    rng, large = np.random.default_rng(0), picture(0, (400, 300))
    images = {name: alter(large.reduce(2), rng) for name, alter in alterations.COPIES.items()}
    rows = write(tmp_path, {**images, "large": large, **{f"other{n}": picture(n) for n in range(1, 12)}})
    shutil.copy(tmp_path / "other1.png", tmp_path / "again.png")
    rows.append({"id": "again", "image": "again.png", "caption": "A wall."})
    rows += [
        {"id": f"{name}+", "image": f"{name}.png", "caption": "A floor."} for name in ("large", "cropped")
    ]
    expected = dict.fromkeys([*images, "cropped+"], "large") | {"again": "other1"}
    assert copies_in(audited(tmp_path, rows, backbone)) == expected


@pytest.mark.parametrize("partition_pairs", [4, 2])
def test_a_table_that_embeds_an_image_for_each_caption_holds_no_copies(
    backbone, monkeypatch, partition_pairs
):
    monkeypatch.setattr(partitions, "PARTITION_PAIRS", partition_pairs)
    first, second = (alterations.jpeg(picture(seed)) for seed in (1, 2))
    pairs = [(first, "A wall."), (first, "A floor."), (second, "A wall."), (first, "A red wall.")]
    rows = [{"image": image, "caption": caption} for image, caption in pairs]
    audit = seensaid.audit(rows, backbone=backbone, pairs_only=True)
    assert [each["duplicate_of"] for each in audit.findings()] == [None, None, None, "0"]


@pytest.mark.parametrize("edit", ["white borders", "frame in bars", "brighter", "gamma", "watermark"])
def test_borders_brightening_and_a_watermark_do_not_hide_a_copy(edit):
    def marked(image):
        layer = Image.new("L", image.size)
        ImageDraw.Draw(layer).text((40, 60), "SAMPLE", 170, font_size=30)
        return Image.composite(Image.new("RGB", image.size, "white"), image, layer)

    alter = {
        "white borders": lambda image: ImageOps.pad(image.resize((300, 130)), (256, 256), color="white"),
        "frame in bars": lambda image: ImageOps.pad(ImageOps.expand(image, 30, "tan"), (500, 200)),
        "brighter": lambda image: image.point(lambda level: 1.15 * level + 5),
        "gamma": lambda image: image.point(lambda level: 255 * (level / 255) ** 1.3),
        "watermark": marked,
    }[edit]
    pictures = [picture(seed) for seed in range(6)]
    found = originals(prints_of([*pictures, *map(alter, pictures)]), np.arange(12))
    assert found.tolist() == [*range(6)] * 2


def test_an_audit_loads_no_second_openmp_runtime(rooms, backbone, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    monkeypatch.setattr(neighbours, "MOST_FOR_EXACT_SEARCH", 10)
    assert seensaid.audit(rooms, backbone=backbone, pairs_only=True).summary["pairs"] == 64


def test_products_of_one_shape_on_white_are_no_copies():
    shirts = [
        shirt("navy"),
        shirt("black"),
        shirt("#777"),
        shirt("#888"),
        shirt("navy", "white"),
        shirt("navy"),
    ]
    assert originals(prints_of(shirts), np.arange(6)).tolist() == [0, 1, 2, 3, 4, 0]


def test_a_large_group_is_one_and_a_slow_pan_is_not():
    sizes = [picture(0).resize((200 - n // 10, 150)) for n in range(40)]
    assert not originals(prints_of(sizes), np.arange(40)).any()
    wide = picture(0, (600, 150))
    found = originals(prints_of([wide.crop((x, 0, x + 200, 150)) for x in range(0, 400, 10)]), np.arange(40))
    assert (np.arange(40) - found).max() <= 20 and len(set(found)) < 20


def test_the_approximate_search_finds_a_near_code(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_FOR_EXACT_SEARCH", 100)
    rng = np.random.default_rng(0)
    bits = rng.standard_normal((4000, 30)) @ rng.standard_normal((30, 384)) > 0
    queries = np.packbits(bits[:200] ^ (rng.random((200, 384)) < 0.1), axis=1)
    rows, found = neighbours.CodeIndex(np.packbits(bits, axis=1)).nearest(queries, 3)
    assert (rows == found).sum() >= 196


def test_a_leak_is_a_picture_of_the_other_set_also_for_a_stored_audit(tmp_path, backbone):
    other = write(tmp_path / "other", {"a": picture(1), "b": picture(2), "c": picture(3)})
    other = write_lines(tmp_path / "other" / "pairs.jsonl", other)
    images = {"same": picture(1), "mirrored": ImageOps.mirror(picture(2)).reduce(2), "new": picture(4)}
    rows = write(tmp_path, images)
    findings = audited(tmp_path, rows, backbone, against=other, out=tmp_path / "audit")
    assert [each["warnings"] for each in findings.values()] == [["leak"], ["leak"], []]
    scored = seensaid.load_auditor(tmp_path / "audit").score([picture(3), picture(5)], ["A wall."] * 2)
    assert [each["warnings"] for each in scored] == [["leak"], []]


def test_each_fault_of_an_image_gets_its_warning_and_no_issue(tmp_path, backbone):
    rng = np.random.default_rng(0)
    images = {name: alter(picture(n), rng) for n, (name, alter) in enumerate(alterations.FAULTS.items())}
    portrait = picture(7).filter(ImageFilter.GaussianBlur(5))
    portrait.paste(picture(8).crop((60, 30, 130, 130)), (60, 30))
    sound = {"shirt": shirt("#ddd"), "portrait": portrait, "large": picture(9, (2100, 70))}
    findings = audited(tmp_path, write(tmp_path, images | sound), backbone)
    assert {name: each["warnings"] for name, each in findings.items()} == {
        **{name: [name] for name in images},
        **{name: [] for name in sound},
    }
    assert not {issue for each in findings.values() for issue in each["issues"]} & set(images)


@pytest.mark.parametrize("size", [(1, 1), (2, 5000), (70_001, 3)])
def test_any_size_is_measured_and_survives_half_floats(size):
    values = measure(Image.new("RGB", size, "red"), np.zeros(0), size).astype(np.float16)
    assert np.isfinite(values).all() and Measurements(values[None]).sizes.tolist() == [list(size)]
