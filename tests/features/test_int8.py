import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from tiny import save_backbone

from seensaid.data import read_dataset
from seensaid.features import Encoder, probes
from seensaid.features.int8 import runtime
from seensaid.vlm.files import locate
from seensaid.vlm.vqa import VqaModel

if not runtime.is_available(torch.device("cpu")):
    pytest.skip("needs an x86-64 CPU", allow_module_level=True)

from seensaid.features.int8 import blip, products, transformer


def engines(cache):
    return {json.loads(path.read_text())["engine"] for path in cache.rglob("*-engines/*.json")}


def features(encoder, rooms):
    images = encoder.images(read_dataset(rooms).take(range(6)), grid=True)
    texts = [encoder.texts(["a red wall", "a floor", "blue over green"])] if encoder.backbone.has_text else []
    return [each[:].astype(np.float32) for each in (images.pooled, images.grid, *texts)]


def varied_backbone(folder, kind, side=24):
    """With random biases, norms and layer scales."""
    save_backbone(folder, kind)
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: each + 0.1 * torch.randn_like(each) for name, each in weights.items()},
        folder / "model.safetensors",
        {"format": "pt"},
    )
    settings = folder / "preprocessor_config.json"
    settings.write_text(settings.read_text().replace("24", str(side)))
    return str(folder)


# The sides are no multiple of the patch, and DINOv2's needs its position embeddings resized.
@pytest.mark.parametrize(("kind", "side"), [("siglip", 26), ("dinov2", 18)])
def test_features_vary_as_those_of_transformers_do(kind, side, rooms, tmp_path):
    backbone = varied_backbone(tmp_path / kind, kind, side)
    fast, exact = (
        Encoder(backbone, precision=each, device="cpu", cache=tmp_path) for each in ("auto", "float32")
    )
    for found, expected in zip(features(fast, rooms), features(exact, rooms), strict=True):
        assert 0 < np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected - expected.mean(0))
    assert fast.signature.precision == "int8" and engines(tmp_path) == {"dynamic"}
    assert sys.modules["openvino_telemetry"] is None


def test_a_tower_that_its_graph_does_not_fit_runs_in_float32(rooms, tmp_path, caplog):
    backbone = varied_backbone(tmp_path / "dinov2", "dinov2")
    config = Path(backbone, "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"hidden_act": "laplace"}))
    weights = load_file(file := Path(backbone, "model.safetensors"))
    weights["encoder.layer.0.mlp.fc2.weight"] *= 100
    save_file(weights, file, {"format": "pt"})
    found, expected = (
        features(Encoder(backbone, precision=each, device="cpu", cache=tmp_path), rooms)
        for each in ("int8", "float32")
    )
    np.testing.assert_array_equal(found[0], expected[0])
    assert engines(tmp_path) == {"fallback"} and "cosine to float32" in caplog.text


def test_a_huge_channel_or_token_does_not_drown_the_others():
    rng = np.random.default_rng(0)
    weight, inputs = (
        rng.normal(size=(48, 64)).astype(np.float32),
        rng.normal(size=(10, 64)).astype(np.float32),
    )
    weight[:, 3], inputs[:, 3], inputs[0], inputs[1] = 0, 1000, 1000 * inputs[0], 0
    rows = transformer.ops.parameter([-1, 64], np.float32)
    outputs = products.DynamicProducts().linear(
        "", rows, [transformer.Linear(weight, np.ones(48, np.float32))]
    )
    model = transformer.openvino.Model(outputs, [rows])
    found = transformer.openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)[0]
    expected = inputs @ weight.T + 1
    assert (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max() < 0.03


def test_the_verifiers_graphs_in_floats_answer_as_torch_does(verifier, tmp_path, monkeypatch):
    monkeypatch.setattr(blip, "DynamicProducts", transformer.Products)
    monkeypatch.setattr("seensaid.features.blip._PACKED_TOKENS", 8)
    picture = Image.fromarray(probes.images(30, 40)[3])
    questions = ["is there a red wall", "what color is the floor", "blue", "a wall"]
    found = VqaModel(locate(verifier), "cpu", tmp_path).ask(picture, questions)
    monkeypatch.setattr(runtime, "is_available", lambda device: False)
    expected = VqaModel(locate(verifier), "cpu", tmp_path).ask(picture, questions)
    assert engines(tmp_path) == {"dynamic"}
    np.testing.assert_allclose(found, expected, atol=1e-4)
