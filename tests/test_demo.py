import json

import numpy as np
import pytest
from PIL import Image
from tiny import read_lines

from seensaid.experiments import demonstration
from seensaid.experiments.demonstration import METHODS
from seensaid.experiments.scenes import Scene


@pytest.mark.usefixtures("short_epochs")
def test_the_demo_runs_every_step(command, backbone, tmp_path, monkeypatch):
    for settings in (demonstration._TAGGER, demonstration._CAPTIONER):
        monkeypatch.setitem(settings, "epochs", 1)
    code, out, _ = command("demo", "--out", tmp_path, "--scenes", 40, "--backbone", backbone)
    audit = json.loads((tmp_path / "demo.json").read_text())["audit"]
    assert code == 0 and f"It found {audit['found']} of the 72 shuffled" in out
    assert len(read_lines(tmp_path / "cleaned.jsonl")) == 120 - audit["found"] - audit["flagged_wrongly"]
    assert all(f"{method:8}" in out and (tmp_path / method / "curve.png").exists() for method in METHODS)
    assert Image.open(tmp_path / "gallery.png").width > 1000


def test_the_demo_leaves_a_users_folder_alone(command, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert command("demo", "--out", tmp_path)[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("caption", "is_true"),
    [
        ("a blue flag and a red car", True),
        ("a red car and a blue flag under the sun", False),
        ("a blue car and a red flag", False),
        ("a red car", False),
    ],
)
def test_a_caption_is_true_if_it_names_just_what_is_there(caption, is_true):
    assert Scene([("red", "car"), ("blue", "flag")], has_sun=False).is_described_by(caption) == is_true


def test_a_scenes_own_captions_are_true():
    rng = np.random.default_rng(0)
    scenes = [Scene.random(rng) for _ in range(50)]
    assert all(scene.is_described_by(scene.caption(rng)) for scene in scenes)
