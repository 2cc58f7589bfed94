import sys

import numpy as np
import pytest
import torch
from tiny import save_backbone
from torch import nn

from seensaid.data import read_dataset
from seensaid.features import Encoder, precisions, runners


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("siglip"), "siglip")


@pytest.mark.parametrize("precision", ["int8", "float16", "bfloat16"])
def test_any_stored_precision_runs_in_float32_on_a_plain_cpu(precision, siglip, rooms, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.setattr(runners, "has_bfloat16", lambda device: False)
    stored, exact = (
        Encoder(siglip, precision=each, device="cpu", cache=tmp_path) for each in (precision, "auto")
    )
    assert (stored.signature.precision, exact.signature.precision) == (precision, "float32")
    dataset = read_dataset(rooms).take([0, 1])
    np.testing.assert_array_equal(*(each.images(dataset, grid=True).grid[:] for each in (stored, exact)))
    np.testing.assert_array_equal(*(each.texts(["a red wall"])[:] for each in (stored, exact)))


def test_8_bit_features_are_computed_on_the_accelerator_that_was_asked_for(siglip, tmp_path):
    encoder, device = Encoder(siglip, precision="int8", cache=tmp_path), torch.device("meta")
    towers = (
        precisions.image_runner(encoder.backbone, encoder.signature, device, tmp_path)._tower,
        precisions.text_runner(encoder.backbone, encoder._text_inputs, "int8", device, tmp_path)._tower,
    )
    assert {(each.device, each.dtype) for tower in towers for each in tower.parameters()} == {
        (device, torch.float16)
    }


def test_a_tower_that_overflows_in_float16_goes_on_in_float32(monkeypatch):
    class Squaring(nn.Linear):
        def forward(self, inputs):
            return (inputs.to(self.weight.dtype).square().sqrt(),)

    monkeypatch.setattr(runners, "float_type", lambda precision, device: torch.float16)
    runner = runners.TorchRunner(Squaring(1, 1), torch.device("cpu"), "float16")
    assert runner(np.array([[2.0], [1000.0]], np.float32))[0].tolist() == [[2], [1000]]
