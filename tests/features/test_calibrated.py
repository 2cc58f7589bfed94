import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import COLOURS, save_backbone

import seensaid
from seensaid import InputError
from seensaid.base.cache import cached_backbones
from seensaid.base.devices import has_bfloat16
from seensaid.data import read_dataset
from seensaid.features import Encoder, probes
from seensaid.features.agreement import lowest_cosine
from seensaid.features.backbone import Backbone
from seensaid.features.int8 import calibration, runtime
from seensaid.features.text import TextInputs

if not runtime.is_available(torch.device("cpu")):
    pytest.skip("needs an x86-64 CPU", allow_module_level=True)

from seensaid.features.int8 import products, ranges, towers
from seensaid.features.int8 import transformer as graph

TEXTS = [f"a {wall} wall over a {floor} floor" for wall in COLOURS for floor in COLOURS]


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """A SigLIP with two attention sinks and random biases and norms, and its calibration's folder."""
    root = tmp_path_factory.mktemp("static")
    folder, (file, *_) = save_backbone(root / "siglip", "siglip"), (root / "siglip").glob("*.safetensors")
    torch.manual_seed(0)
    weights = {name: each + 0.1 * torch.randn_like(each) for name, each in load_file(file).items()}
    weights["text_model.embeddings.position_embedding.weight"][[0, 9]] *= 1e4
    save_file(weights, file, {"format": "pt"})
    backbone = Backbone.locate(folder)
    inputs = TextInputs(backbone)
    tokens = inputs.pieces([*TEXTS[::2], *probes.TEXTS])[0]
    fitted = ranges.calibrate(backbone, inputs, probes.images(24, 24, count=64), tokens)
    assert len(fitted.sinks.live) == 14
    fitted.write(root / "tiny.safetensors", backbone)
    return folder, root


@pytest.fixture
def siglip(calibrated, monkeypatch):
    monkeypatch.setattr(calibration, "FOLDER", calibrated[1])
    return calibrated[0]


def features(encoder, rooms):
    images = encoder.images(read_dataset(rooms), grid=True)
    return [each[:].astype(np.float32) for each in (images.pooled, images.grid, encoder.texts(TEXTS))]


def engines(cache):
    return {json.loads(path.read_text())["engine"] for path in cache.glob("*/towers/*-engines/*.json")}


@pytest.mark.parametrize("amx", [False, True])
def test_features_vary_as_those_of_transformers_do_and_are_kept_apart(
    amx, siglip, rooms, tmp_path, monkeypatch
):
    if amx and not has_bfloat16(torch.device("cpu")):
        pytest.skip("needs bfloat16")
    monkeypatch.setattr(towers, "has_amx", lambda: amx)
    ours, theirs = (
        features(Encoder(siglip, precision=each, device="cpu", cache=tmp_path), rooms)
        for each in ("int8-static", "float32")
    )
    for found, expected in zip(ours, theirs, strict=True):
        assert 0 < np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected - expected.mean(0))
    assert engines(tmp_path) == {"static-amx" if amx else "static"} and len(cached_backbones(tmp_path)) == 2


def test_training_after_an_audit_encodes_no_image_again(siglip, rooms, tmp_path, monkeypatch):
    running = {"backbone": siglip, "device": "cpu", "cache": tmp_path / "cache"}
    audit = seensaid.audit(rooms, quick=True, **running)
    assert audit.summary["settings"]["features"]["precision"] == "int8-static"
    monkeypatch.delattr(Encoder, "_encode_images")
    seensaid.train_tagger(rooms, tmp_path / "tagger", epochs=1, **running)


def test_a_damaged_compiled_tower_is_compiled_again(siglip, tmp_path):
    def encode():
        return Encoder(siglip, precision="int8-static", cache=tmp_path)._text_vectors(TEXTS)

    before, (blob,) = encode(), tmp_path.glob("*/towers/*/*.blob")
    blob.write_bytes(blob.read_bytes()[:-1000])
    np.testing.assert_array_equal(encode(), before)


def test_wrong_ranges_give_way_to_dynamic_ones(siglip, rooms, tmp_path, monkeypatch):
    backbone = Backbone.locate(siglip)
    spoiled = calibration.Calibration.read(calibration.calibration_file(backbone))
    right = Encoder(siglip, precision="int8-static", device="cpu", cache=tmp_path / "cache")
    for levels in spoiled.image.levels.values():
        levels.step[:] /= 1000
        levels.zero[:] = 0
    spoiled.write(tmp_path / "spoiled.safetensors", backbone)
    monkeypatch.setattr(calibration, "FOLDER", tmp_path)
    encoders = [
        Encoder(siglip, precision=each, device="cpu", cache=tmp_path / "cache")
        for each in ("int8-static", "float32")
    ]
    ours, theirs = (
        [each.images(read_dataset(rooms), grid=False).pooled[:].astype(float)] for each in encoders
    )
    assert engines(tmp_path / "cache") == {"dynamic"} and lowest_cosine(ours, theirs) > 0.99
    assert encoders[0].cache_folder != right.cache_folder


def test_a_calibration_serves_a_copy_and_no_fine_tune(siglip, tmp_path):
    copy = shutil.copytree(siglip, tmp_path / "copy")
    assert calibration.calibration_file(Backbone.locate(str(copy))).name == "tiny.safetensors"
    weights = load_file(copy / "model.safetensors")
    weights["vision_model.encoder.layers.0.self_attn.q_proj.weight"] += 1e-3
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="needs calibrated ranges"):
        Encoder(str(copy), precision="int8-static")


def test_a_huge_hidden_unit_does_not_drown_the_others():
    rng = np.random.default_rng(0)
    first, second = (
        graph.Linear(rng.normal(size=shape).astype(np.float32) / 8, np.zeros(shape[0], np.float32))
        for shape in ((256, 64), (64, 256))
    )
    inputs = rng.normal(size=(512, 64)).astype(np.float32)
    inputs[:, 0], first.weight[:, 0], first.weight[0] = 0, 0, 0
    inputs[:4, 0], first.weight[0, 0] = (1, 2, 3, 4), 100

    def model(kind):
        rows = graph.ops.parameter([-1, 64], np.float32)
        return graph.openvino.Model([kind.mlp("0", rows, first, second)], [rows])

    observed = ranges.observe(model, [inputs])
    levels = {
        site: ranges.choose_levels(*each, after_gelu=site == "0.fc2") for site, each in observed.items()
    }
    found = graph.openvino.compile_model(model(products.StaticProducts(levels)), "CPU")(inputs)[0]
    expected = torch.nn.functional.gelu(torch.from_numpy(inputs @ first.weight.T)).numpy() @ second.weight.T
    assert 0 in levels["0.fc2"].extended
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors[:4].max() < 0.02 and np.median(errors) < 0.25


OVERFLOW = """
import numpy as np
from seensaid.features.int8 import calibration, products, transformer as graph
ones, rows = np.ones(128, np.float32), graph.ops.parameter([-1, 64], np.float32)
levels = {
    "0.fc1": calibration.Levels(ones[:64], 128 * ones[:64], 0 * ones[:64], np.zeros(0, int)),
    "0.fc2": calibration.Levels(ones, 0 * ones, 0 * ones, np.zeros(0, int)),
}
first = graph.Linear(np.ones((128, 64), np.float32) / 32, 0 * ones)
second = graph.Linear(np.stack([ones, -ones] * 16), 0 * ones[:32])
model = graph.openvino.Model([products.StaticProducts(levels).mlp("0", rows, first, second)], [rows])
compiled = graph.openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
print(*compiled(np.full((32, 64), 127, np.float32))[0][0, :2])
"""


def test_the_largest_products_do_not_overflow_without_vnni():
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    run = subprocess.run([sys.executable, "-c", OVERFLOW], env=environment, capture_output=True, check=True)
    assert [float(each) for each in run.stdout.split()] == pytest.approx([254 * 128, -254 * 128], rel=0.02)
