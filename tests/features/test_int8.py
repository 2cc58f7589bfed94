import sys

import numpy as np
import pytest
import torch
from tiny import save_backbone
from torch import nn

from seensaid.data import read_dataset
from seensaid.features import Encoder, integer_layers, openvino_conversion
from seensaid.features.backbone import Backbone
from seensaid.features.search import unit
from seensaid.features.sinks import SinklessTextTower
from seensaid.features.text import TextInputs
from seensaid.features.towers import TextTower

pytestmark = pytest.mark.skipif(not openvino_conversion.is_installed(), reason="needs an x86-64 CPU")


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_backbone(tmp_path_factory.mktemp("int8") / "siglip", "siglip")


@pytest.mark.parametrize("in_torch", [True, False])
def test_features_are_close_to_float32_and_kept_apart(in_torch, siglip, rooms, tmp_path, monkeypatch):
    monkeypatch.setattr(integer_layers, "are_fastest_here", lambda: in_torch)
    fast, exact = (
        Encoder(siglip, precision=each, device="cpu", cache=tmp_path) for each in ("auto", "float32")
    )
    images = [unit(each.images(read_dataset(rooms), grid=False).pooled[:]) for each in (fast, exact)]
    texts = [unit(each.texts(["a red wall", "a floor"])[:]) for each in (fast, exact)]
    assert fast.signature.precision == "int8"
    assert all((a * b).sum(1).min() > 0.995 and not np.array_equal(a, b) for a, b in (images, texts))
    assert in_torch or sys.modules["openvino_telemetry"] is None


def integer_copy(layer):
    return integer_layers.with_integer_layers(nn.ModuleList([layer]))[0]


@torch.no_grad()
def test_a_huge_channel_or_token_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, inputs = nn.Linear(64, 48), torch.randn(2, 5, 64)
    layer.weight[:, 3] = 0
    inputs[..., 3], inputs[0, 0], inputs[1, 1] = 15, 1000 * inputs[0, 0], 0
    expected, fast = layer(inputs), integer_copy(layer)
    assert isinstance(fast, integer_layers.IntegerLinear)
    assert ((fast(inputs) - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 0.06


@torch.no_grad()
def test_the_largest_products_do_not_overflow():
    # The first unit vector is rotated into one with every entry at its largest.
    layer, inputs = nn.Linear(32, 2, bias=False), torch.eye(32)[:1]
    layer.weight[0], layer.weight[1] = inputs[0], -inputs[0]
    assert integer_copy(layer)(inputs)[0].tolist() == pytest.approx([1, -1], abs=1e-4)


@pytest.mark.parametrize("sinks", [[], [0, 9]])
@torch.no_grad()
def test_skipping_sinks_changes_nothing(sinks, siglip):
    torch.manual_seed(0)
    backbone = Backbone.locate(str(siglip))
    tower, inputs = TextTower(backbone).eval(), TextInputs(backbone)
    positions = tower.text.embeddings.position_embedding.weight
    positions[sinks] = 1e6 * torch.randn(len(sinks), positions.shape[1])
    probes, texts = (
        torch.from_numpy(inputs.pieces(each)[0])
        for each in (["a", "a wall"], ["red over blue", "a floor", "a"])
    )
    short = SinklessTextTower(tower, probes)
    assert len(short.live) == len(positions) - len(sinks)
    torch.testing.assert_close(short(texts)[0], tower(texts)[0], atol=1e-4, rtol=1e-4)
