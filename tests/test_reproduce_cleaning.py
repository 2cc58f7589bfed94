import json
from collections import Counter

import pytest
from tiny import COLOURS, read_lines, write_lines, write_rooms

import seensaid
from seensaid import InputError
from seensaid.captioner.vocabulary import LONGEST_CAPTION
from seensaid.experiments.invented_objects import ClassNames

pytestmark = pytest.mark.usefixtures("blank_curves")


def karpathy(root, splits):
    rows = read_lines(write_rooms(root, len(splits)))
    for n, row in enumerate(rows):  # each caption lacks a noun that can be planted in it
        row["caption"] = row["caption"].replace("floor", "floor" if n % 2 else "carpet")
    images = [
        {"filepath": "images", "filename": f"{n}.png", "split": split, "sentences": [{"raw": row["caption"]}]}
        for n, (row, split) in enumerate(zip(rows, splits, strict=True))
    ]
    (root / "dataset_coco.json").write_text(json.dumps({"images": images}))
    return root / "dataset_coco.json"


def test_each_remedy_is_trained_and_the_filters_cut_is_the_best_on_validation(tmp_path, backbone):
    data = karpathy(tmp_path / "data", ["train"] * 60 + ["val"] * 8 + ["test"] * 8)
    settings = {"backbone": backbone, "size": "tiny", "epochs": 1}
    result = seensaid.reproduce("cleaning", data, tmp_path / "out", **settings)["cleaning"]
    scores, kept, cuts = ([row["ours"] for row in table["rows"]] for table in result["tables"])
    planted = Counter(row["fault"] or "sound" for row in read_lines(next(tmp_path.rglob("raw/pairs.jsonl"))))
    assert (
        kept[0]
        == planted
        == {"sound": 20, "foreign": 10, "look-alike": 10, "wrong word": 10, "duplicate": 10}
    )
    assert [row["Pairs"] for row in scores] == [sum(row.values()) for row in kept]
    assert all(row["Pairs"] < 60 for row in scores[1:])
    assert scores[1]["CIDEr, validation"] == max(row["CIDEr"] for row in cuts)
    gains = [row["CIDEr, test"] - scores[1]["CIDEr, test"] for row in scores]
    assert [row["CIDEr gain"] for row in scores] == pytest.approx(gains)
    assert seensaid.reproduce("cleaning", data, tmp_path / "out", **settings)["cleaning"] == result


def test_too_few_images_are_refused(tmp_path, backbone):
    data = karpathy(tmp_path / "data", ["train"] * 6 + ["val", "test"])
    with pytest.raises(InputError, match="too few images"):
        seensaid.reproduce("cleaning", data, tmp_path / "out", backbone=backbone)


def test_a_longer_name_hides_the_class_inside_it():
    names = ClassNames({"dog": ["dog", "dogs"], "hot dog": ["hot dog"], "car": ["car"]})
    assert names.named_in("A Hot dog on a carpet.") == {"hot dog"}
    assert names.counts(["Dogs, a dog and a car.", "A hot dog."], [{"dog"}, set()]) == ([1, 1], [1, 0])


def test_invented_objects_are_counted_on_test_images_that_the_set_lacks(tmp_path, backbone):
    rows = read_lines(write_rooms(tmp_path, 24))
    for split, some in (("train", rows[:4]), ("test", rows[4:])):
        write_lines(tmp_path / f"tags_{split}.jsonl", some)
        labels = [{"file_name": row["image"], "objects": row["caption"].split()[1:2]} for row in some]
        write_lines(tmp_path / f"objects_{split}.jsonl", labels)
    words = {colour: [colour] for colour in COLOURS} | {"cat": ["cat"]}
    (tmp_path / "category_words.json").write_text(json.dumps(words))
    # Of the twelve test images in the set, every third caption invents a cat.
    noisy = [row | {"caption": row["caption"] + " A cat." * (n % 3 == 0)} for n, row in enumerate(rows[:16])]
    noisy[4]["caption"] += " Yes." * LONGEST_CAPTION + " A cat."  # No model learns this one.
    settings = {"backbone": backbone, "size": "tiny", "epochs": 2}
    result = seensaid.reproduce(
        "cleaning-real",
        tmp_path,
        tmp_path / "out",
        noisy=write_lines(tmp_path / "n.jsonl", noisy),
        **settings,
    )["cleaning-real"]
    models, texts = ([row["ours"] for row in table["rows"]] for table in result["tables"])
    assert (texts[0]["Pairs"], texts[0]["Invented"]) == (16, pytest.approx(1 / 3))
    assert texts[-1]["Pairs"] == texts[-2]["Pairs"]
    assert "decode 8 test images" in result["notes"][0]
    assert models[1]["Change in invented"] == pytest.approx(models[1]["Invented"] - models[0]["Invented"])
    with pytest.raises(InputError, match="needs the set to clean"):
        seensaid.reproduce("cleaning-real", tmp_path, tmp_path / "out", **settings)
