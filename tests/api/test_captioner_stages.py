import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny import read_lines

import seensaid
from seensaid import InputError
from seensaid.captioner.methods import nic
from seensaid.captioner.task import CaptionerTask
from seensaid.features import regions
from seensaid.training.tensors import read_tensors, write_tensors

pytestmark = pytest.mark.usefixtures("blank_curves")

BRIEF = {"size": "tiny", "epochs": 1, "batch_size": 8}


def described(folder):
    return json.loads((folder / "model.json").read_text(encoding="utf-8"))


@pytest.mark.usefixtures("short_epochs")
@pytest.mark.parametrize(
    ("arch", "method"), [("aoanet", "nic"), ("rstnet", "robust"), ("dlct", "plain"), ("lstm", "robust")]
)
def test_each_architecture_is_saved_loaded_and_tuned(
    arch, method, rooms, new_rooms, backbone, detector, tagger, tmp_path
):
    inputs = {"tagger": tagger} if arch == "lstm" else {"backbone": backbone, "grid": 2}
    inputs |= {"detector": detector} if arch == "dlct" else {}
    settings = BRIEF | {"epochs": 4, "learning_rate": 0.01, "val": new_rooms}
    first = seensaid.train_captioner(
        rooms, tmp_path / "first", arch=arch, method=method, **inputs, **settings
    )
    second = seensaid.train_captioner(rooms, tmp_path / "second", self_critical=first, val=new_rooms, **BRIEF)
    for folder in (first, second):
        best = max(epoch["validation"] for epoch in described(folder)["training"]["history"])
        assert seensaid.evaluate(folder, new_rooms, beams=1)["cider"] == pytest.approx(best) and best > 1
    assert described(second)["settings"]["model"] == described(first)["settings"]["model"] | {
        "self_critical": True
    }
    assert len(list(seensaid.caption(second, new_rooms))) == 32
    before, after = (load_file(folder / "weights.safetensors") for folder in (first, second))
    fixed = {name for name in before if torch.equal(before[name], after[name])}
    assert "output.weight" not in fixed
    assert fixed >= {name for name in before if name.startswith(("language.", "standardiser."))}


def test_the_second_stage_raises_the_reward_of_a_half_trained_model(rooms, backbone, tmp_path):
    first = seensaid.train_captioner(
        rooms, tmp_path / "first", method="plain", backbone=backbone, grid=2, seed=1, **BRIEF
    )
    second = seensaid.train_captioner(
        rooms, tmp_path / "second", self_critical=first, learning_rate=1e-3, **BRIEF | {"epochs": 4}
    )
    losses = [epoch["loss"] for epoch in described(second)["training"]["history"]]
    assert -losses[-1] > -losses[0] + 1
    assert described(second)["training"]["schedule"]["seed"] == 1


@pytest.mark.usefixtures("short_epochs")
def test_a_stopped_run_of_nic_with_a_language_model_resumes_exactly(rooms, backbone, tmp_path, monkeypatch):
    settings = {"arch": "rstnet", "method": "nic", "nic_options": ["adapt", "no-epsilon2"]}
    settings |= BRIEF | {"epochs": 2, "backbone": backbone, "grid": 2}
    whole = seensaid.train_captioner(rooms, tmp_path / "whole", **settings)

    def stop_in_the_second_epoch(task):
        if (tmp_path / "stopped" / "checkpoint.safetensors").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CaptionerTask, "validate", stop_in_the_second_epoch)
        seensaid.train_captioner(rooms, tmp_path / "stopped", **settings)
    resumed = seensaid.train_captioner(rooms, tmp_path / "stopped", **settings)
    torch.testing.assert_close(
        *(load_file(each / "weights.safetensors") for each in (whole, resumed)), atol=0, rtol=0
    )


@pytest.mark.usefixtures("short_epochs")
def test_a_model_or_checkpoint_of_the_removed_teacher_option_opens(rooms, backbone, tmp_path, monkeypatch):
    settings = BRIEF | {"method": "nic", "epochs": 2, "backbone": backbone, "grid": 2}
    checkpoint = tmp_path / "stopped" / "checkpoint.safetensors"

    def stop_in_the_second_epoch(task):
        if checkpoint.exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(nic, "OPTIONS", (*nic.OPTIONS, "teacher"))
        whole = seensaid.train_captioner(rooms, tmp_path / "whole", nic_options=["teacher"], **settings)
        patch.setattr(CaptionerTask, "validate", stop_in_the_second_epoch)
        with pytest.raises(KeyboardInterrupt):
            seensaid.train_captioner(rooms, checkpoint.parent, nic_options=["teacher"], **settings)
    tensors, header = read_tensors(checkpoint)
    added = {f"task/method.{name}": torch.ones(()) for name in ("steps", "teacher.output.bias")}
    write_tensors(checkpoint, {name: each.clone() for name, each in tensors.items()} | added, header)

    resumed = seensaid.train_captioner(rooms, checkpoint.parent, **settings)
    assert described(resumed)["training"]["history"][0] == header["history"][0]
    assert list(seensaid.caption(whole, rooms)) == list(seensaid.caption(resumed, rooms))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--nic-option", "adapt"], "Add --method nic"),
        (["--method", "nic", "--nic-option", "no-epsilon"], "Choose one of: no-epsilon1"),
        (["--method", "nic", "--nic-option", "no-epsilon1", "--nic-option", "no-epsilon2"], "needs ε1 or ε2"),
        (["--detector", "elsewhere"], "no use for --detector"),
        (["--self-critical", "FIRST", "--arch", "dlct"], "has --arch puret"),
        (["--self-critical", "TAGGER"], "is a tagger"),
        (["--arch", "dlct", "--detector", "BACKBONE", "--backbone", "BACKBONE"], "not a DETR model"),
    ],
)
def test_flags_that_disagree_get_one_line(
    flags, cause, command, rooms, captioner, tagger, backbone, tmp_path
):
    flags = [{"FIRST": captioner, "TAGGER": tagger, "BACKBONE": backbone}.get(each, each) for each in flags]
    code, _, errors = command("train", "captioner", rooms, "--out", tmp_path / "model", *flags)
    assert code == 2 and cause in errors and not (tmp_path / "model").exists()


def test_the_first_stage_is_never_overwritten(rooms, captioner):
    with pytest.raises(InputError, match="never changed"):
        seensaid.train_captioner(rooms, captioner, self_critical=captioner, overwrite=True)


def test_regions_are_ranked_by_their_best_class_and_given_corners():
    logits = torch.tensor([[[0.0, 1, 9], [3, 0, 0], [0, 1, 0]]])
    boxes = torch.tensor([[[0.5, 0.5, 0.2, 0.4], [0.1, 0.5, 0.4, 0.2], [0.5, 0.5, 1, 1]]])
    found = regions.surest_regions(logits, boxes, torch.tensor([[[7.0], [8], [9]]]))[0]
    np.testing.assert_allclose(
        found, [[0, 0.4, 0.3, 0.6, 8], [0, 0, 1, 1, 9], [0.4, 0.3, 0.6, 0.7, 7]], atol=1e-6
    )


def test_captions_without_spaces_are_learnt_word_by_word(rooms, backbone, tmp_path):
    names = {"red": "红色", "green": "绿色", "blue": "蓝色", "yellow": "黄色"}
    rows = [
        {
            "image": str(rooms.parent / row["image"]),
            "caption": "{}的墙壁和{}的地板".format(*map(names.get, row["caption"].split()[1::4])),
        }
        for row in read_lines(rooms)
    ]
    settings = BRIEF | {"epochs": 3, "learning_rate": 0.01, "method": "plain", "grid": 2}
    model = seensaid.train_captioner(rows, tmp_path, backbone=backbone, **settings)
    assert set(described(model)["vocabulary"][4:]) == {*names.values(), "的", "墙壁", "和", "地板"}
    assert next(seensaid.caption(model, rooms))["caption"] == "红色的墙壁和红色的地板"
