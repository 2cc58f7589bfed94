import json

import pytest
from tiny import read_lines, write_rooms
from vlm.tiny_models import llava, save

import seensaid
from seensaid.experiments import fine_tuning

pytestmark = pytest.mark.usefixtures("blank_curves")

pytest.importorskip("peft")


def test_each_method_is_tuned_on_the_same_foreign_captions(tmp_path, backbone, monkeypatch):
    rows, splits = read_lines(write_rooms(tmp_path, 44)), ["train"] * 32 + ["val"] * 4 + ["test"] * 8
    images = [
        {
            "filepath": "images",
            "filename": f"{n}.png",
            "split": split,
            "sentences": [{"raw": f"{row['caption']} {n}"}],
        }
        for n, (row, split) in enumerate(zip(rows, splits, strict=True))
    ]
    (data := tmp_path / "dataset_coco.json").write_text(json.dumps({"images": images}))
    trained = []

    def train(dataset, *arguments, **settings):
        trained.append(
            {row["image"].split("/")[-1][:-4]: row["caption"].split()[-1] for row in dataset.rows()}
        )
        return seensaid.train_captioner(dataset, *arguments, **settings)

    monkeypatch.setattr(fine_tuning, "train_captioner", train)
    settings = {
        "backbone": backbone,
        "from_": save(tmp_path / "base", *llava()),
        "epochs": 1,
        "learning_rate": 0.02,
    }
    result = seensaid.reproduce("fine-tuning", data, tmp_path / "out", **settings)["fine-tuning"]
    assert trained == [trained[0]] * 3 and len(trained[0]) == 20
    foreign = [source for image, source in trained[0].items() if source != image]
    assert len(set(foreign)) == 12 and trained[0].keys().isdisjoint(foreign)
    scores = {row["label"]: row["ours"] for row in result["tables"][0]["rows"]}
    assert list(scores) == ["untuned", "plain", "nic", "robust"]
    assert scores["robust"]["CIDEr gain"] == pytest.approx(
        scores["robust"]["CIDEr"] - scores["plain"]["CIDEr"]
    )
    assert scores["plain"]["CIDEr"] > scores["untuned"]["CIDEr"]
    assert seensaid.reproduce("fine-tuning", data, tmp_path / "out", **settings)["fine-tuning"] == result
    assert len(trained) == 3
