"""What was stored at version 1 must open, whole, in every release. Never write these samples again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import seensaid
from seensaid import InputError
from seensaid.captioner.architectures import ARCHITECTURES, Shape
from seensaid.features import backbone
from seensaid.features.store import KEY, Store, content_key

SAMPLES = Path(__file__).with_name("version1")
ROOMS = SAMPLES / "rooms.jsonl"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.fixture(autouse=True)
def local_hub(monkeypatch):
    monkeypatch.setattr(backbone, "_snapshot", lambda name, revision: SAMPLES / "backbone")


def assert_tags_as_stored(model):
    for found, stored in zip(seensaid.tag(model, ROOMS, all_words=True), EXPECTED["tags"], strict=True):
        values = {tag["word"]: [tag["seen"], tag["said"]] for tag in found["tags"]}
        assert values == {word: pytest.approx(pair, abs=0.02) for word, pair in stored.items()}


def test_a_tagger_gives_the_same_tags():
    assert_tags_as_stored(SAMPLES / "tagger")


def test_a_captioner_gives_the_same_captions():
    assert [row["caption"] for row in seensaid.caption(SAMPLES / "captioner", ROOMS)] == EXPECTED["captions"]


def test_a_checkpoint_resumes_to_the_same_model(tmp_path, caplog):
    caplog.set_level("INFO", "seensaid")
    folder = shutil.copytree(SAMPLES / "unfinished", tmp_path / "model")
    seensaid.train_tagger(ROOMS, folder, **EXPECTED["tagger_arguments"])
    assert "Resuming after epoch 1" in caplog.text
    assert_tags_as_stored(folder)


def test_a_checkpoint_resumes_where_auto_gives_another_precision(tmp_path, caplog):
    caplog.set_level("INFO", "seensaid")
    folder = shutil.copytree(SAMPLES / "unfinished", tmp_path / "model")
    seensaid.train_tagger(ROOMS, folder, **EXPECTED["tagger_arguments"] | {"precision": "float16"})
    assert "Resuming after epoch 1" in caplog.text


def test_a_feature_store_gives_its_rows():
    keys = np.array([content_key(b"two"), content_key(b"one")], KEY)
    assert Store(SAMPLES / "store").rows(keys)[:].tolist() == [[3, 4], [1, 2]]


def test_a_later_version_is_refused_with_advice(tmp_path):
    description = shutil.copytree(SAMPLES / "tagger", tmp_path / "model") / "model.json"
    description.write_text(description.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(InputError, match="Upgrade"):
        seensaid.tag(description.parent, ROOMS)


@pytest.mark.parametrize("size", EXPECTED["puret_weights"])
def test_the_sizes_that_models_name_keep_their_shapes(size):
    network = ARCHITECTURES["puret"](Shape(pooled_width=8, grid_width=8, grid_side=6, words=10), size)
    assert sum(each.numel() for each in network.state_dict().values()) == EXPECTED["puret_weights"][size]
