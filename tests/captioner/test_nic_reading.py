import json
import re

import pytest
import torch

import seensaid
from seensaid.training import checkpoint, folder
from seensaid.training.tensors import read_tensors

pytestmark = pytest.mark.usefixtures("blank_curves", "short_epochs")


def weights(model):
    return read_tensors(model / "weights.safetensors")[0]


@pytest.mark.parametrize("began_with", [[], ["rollouts"]])
def test_a_version_1_checkpoint_resumes_with_the_reading_that_it_began_with(
    rooms, backbone, tmp_path, monkeypatch, caplog, began_with
):
    caplog.set_level("INFO", "seensaid")
    settings = {
        "backbone": backbone,
        "size": "tiny",
        "grid": 2,
        "method": "nic",
        "epochs": 3,
        "batch_size": 8,
    }
    unbroken = seensaid.train_captioner(rooms, tmp_path / "unbroken", nic_options=began_with, **settings)
    save, digest = checkpoint.Checkpoint.save, folder._digest

    def save_and_stop(self, state):
        save(self, state)
        raise KeyboardInterrupt

    def stopped(**more):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
            seensaid.train_captioner(rooms, tmp_path / "run", **settings, **more)

    with monkeypatch.context() as patch:  # In version 1, either reading could be the one with no option.
        patch.setattr(checkpoint, "FORMAT_VERSION", 1)
        patch.setattr(
            folder, "_digest", lambda run: digest(json.loads(re.sub('"rollouts",?', "", json.dumps(run))))
        )
        stopped(nic_options=began_with)
    stopped()
    resumed = seensaid.train_captioner(rooms, tmp_path / "run", **settings)
    assert caplog.text.count("Repeating the first epoch") == 1 and "Resuming after epoch 2" in caplog.text
    assert json.loads((resumed / "model.json").read_text())["settings"]["model"]["nic_options"] == began_with
    assert all(torch.equal(tensor, weights(resumed)[name]) for name, tensor in weights(unbroken).items())
