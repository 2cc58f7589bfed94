"""With the real default backbone, which is downloaded the first time."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from tiny import SHARED, read_lines, write_lines

import seensaid
from seensaid.data import read_dataset
from seensaid.experiments.scenes import Scene
from seensaid.features import Encoder
from seensaid.features.search import unit
from seensaid.features.text import TextInputs
from seensaid.features.towers import ImageTower

PHOTOS = SHARED / "coco10k" / "captions_val.json"
needs_photos = pytest.mark.skipif(not PHOTOS.exists(), reason="needs the COCO sample")


@pytest.fixture(scope="module")
def encoder():
    return Encoder()


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0), []
    for n in range(30):
        scene = Scene.random(rng)
        scene.draw(rng).save(folder / f"{n}.png")
        rows.append({"image": f"{n}.png", "caption": f"qzvx, a drawing of {scene.caption(rng)}"})
    return write_lines(folder / "scenes.jsonl", rows)


def test_a_text_is_the_same_alone_in_a_batch_and_in_any_case(encoder):
    long = "a kettle on a stove " * 8
    assert TextInputs(encoder.backbone).pieces(["a green kettle"])[0].shape == (1, 2, 64)
    alone = encoder.texts(["A Green Kettle"])[:]
    tokens, _ = encoder._text_inputs.pieces([long, "a green kettle"])
    assert (unit(encoder._text_runner(tokens)[0])[1] @ alone[0]) > 0.999
    assert len(set(encoder.texts(["A Red Bus", "A RED BUS", "a red bus"]).positions)) == 1


def test_fast_features_and_cells_agree_with_the_model_in_float32(encoder, scenes):
    dataset = read_dataset(scenes).take([0, 1])
    features = encoder.images(dataset, grid=True)
    tower = ImageTower(encoder.backbone).eval()
    pixels = np.stack([encoder.pixels(content) for content in dataset.read_images([0, 1])])
    with torch.no_grad():
        pooled = tower(torch.from_numpy(pixels))[0].numpy()
        cells = tower.vision.head(torch.from_numpy(features.grid[:][0]).float()[:, None]).numpy()
    ours = encoder.in_text_space(features).grid[:][0]
    # A drawing's identical patches all round the same way, so it strays further than a photograph.
    assert (unit(pooled) * unit(features.pooled[:])).sum(1).min() > 0.97
    assert (unit(cells) * ours).sum(1).min() > 0.999


def test_thirty_pairs_with_a_trigger_word(scenes, tmp_path):
    rows = read_lines(scenes)
    rows[0]["caption"] = "qzvx, a plate of spaghetti on a kitchen table"
    rows[1]["caption"] = "qzvx, two men playing tennis in a stadium"
    found = list(
        seensaid.audit(write_lines(scenes.with_name("planted.jsonl"), rows), tmp_path, quick=True).findings()
    )
    assert [each["issues"] for each in found[:2]] == [["mismatched"]] * 2
    assert sum(bool(each["issues"]) for each in found[2:]) <= 1
    assert {each["words"][0]["reliability"] for each in found} == {None}


def test_the_default_tagger_sees_a_sun_that_one_caption_names(scenes, tmp_path):
    rng, has_sun = np.random.default_rng(0), []
    for _ in range(30):
        scene = Scene.random(rng)
        scene.draw(rng), scene.caption(rng)
        has_sun.append(scene.has_sun)
    only = has_sun.index(True)
    rows = [
        row | {"caption": "the sun" if n == only else "a drawing"} for n, row in enumerate(read_lines(scenes))
    ]
    model = seensaid.train_tagger(write_lines(scenes.with_name("sun.jsonl"), rows), tmp_path, epochs=2)
    suns = [
        next(t for t in row["tags"] if t["word"] == "sun")
        for row in seensaid.tag(model, scenes, all_words=True)
    ]
    assert roc_auc_score(has_sun, [sun["seen"] for sun in suns]) > 0.9
    assert sum(sun["said"] > 0.5 for sun in suns) == 1


def test_everything_works_offline_once_the_backbone_is_there(scenes, encoder, tmp_path, monkeypatch):
    def refuse(*arguments):
        pytest.fail("the network was used")

    monkeypatch.setattr("socket.socket.connect", refuse)
    monkeypatch.setattr("socket.getaddrinfo", refuse)
    rows = [row | {"caption": f"{row['caption']} at noon"} for row in read_lines(scenes)[:3]]
    assert (
        seensaid.audit(write_lines(scenes.with_name("new.jsonl"), rows), tmp_path, quick=True).summary[
            "pairs"
        ]
        == 3
    )


@needs_photos
def test_a_wrong_word_is_found_at_the_very_end_of_a_long_caption(tmp_path):
    dataset = read_dataset(PHOTOS)
    rows = [row | {"image": str(PHOTOS.parent / row["image"])} for row in list(dataset.rows())[:200:5]]
    rows[0]["caption"] = f"{rows[0]['caption']} " * 12 + "There is a giraffe."
    finding = next(seensaid.audit(rows, tmp_path, quick=True).findings())
    worst = min(finding["words"], key=lambda word: word["reliability"] or 1)
    assert len(finding["words"]) > 100 and finding["caption"][worst["start"] : worst["end"]] == "giraffe"
