import json
from collections import Counter

import pytest
from tiny import read_lines, write_rooms

import seensaid
from seensaid import InputError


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
