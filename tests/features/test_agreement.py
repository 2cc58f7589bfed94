import json

import numpy as np
import pytest
import torch
from torch import nn

from seensaid.features import integer_layers, openvino_conversion, openvino_runner, precisions
from seensaid.features.agreement import FALLBACK, LEAST_COSINE, Reference, agreeing_runner, lowest_cosine

needs_openvino = pytest.mark.skipif(not openvino_conversion.is_installed(), reason="needs an x86-64 CPU")
INPUTS = np.random.default_rng(0).normal(size=(4, 128)).astype(np.float32)


class Tower(nn.Module):
    """A linear layer that never reads channel 0, where either its weight or its input may be huge."""

    def __init__(self, weight=0.0, channel=0.0, offset=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(128, 64), nn.LayerNorm(64))])
        self.blocks[0][0].weight.data[:, 0], self.blocks[0][0].bias.data[:] = weight, offset
        self.mask, self.first = nn.Buffer(1 - torch.eye(128)[0]), nn.Buffer(channel * torch.eye(128)[0])

    def forward(self, inputs):
        return (self.blocks[0](inputs * self.mask + self.first),)


def run(tower, folder):
    runner = precisions._int8_runner(tower, INPUTS, folder / "tower", per_thread=4, per_request=4)
    (verdict,) = (json.loads(path.read_text()) for path in folder.glob("*/*.json") if path.stem != "manifest")
    return runner(INPUTS), verdict


def exact(tower):
    return [tower()(torch.from_numpy(INPUTS))[0].detach().numpy()]


@needs_openvino
@pytest.mark.parametrize("in_torch", [True, False])
def test_a_tower_that_8_bit_weights_ruin_runs_in_float32(in_torch, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(integer_layers, "are_fastest_here", lambda: in_torch)

    def tower():
        return Tower(weight=1e4)

    outputs, verdict = run(tower, tmp_path)
    assert verdict["engine"] == FALLBACK
    assert max(verdict["cosines"].values()) < 0.5
    np.testing.assert_allclose(outputs[0], exact(tower)[0], atol=1e-5)
    assert "cosine to float32" in caplog.text


@needs_openvino
def test_a_tower_that_needs_float32_activations_keeps_its_8_bit_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(integer_layers, "are_fastest_here", lambda: False)

    def tower():  # The offset is too much for bfloat16, and the channel for 8-bit activations.
        return Tower(channel=1e4, offset=1e3)

    outputs, verdict = run(tower, tmp_path)
    assert verdict["engine"].startswith("openvino") and lowest_cosine(outputs, exact(tower)) > 0.99
    first = openvino_runner.dynamic_settings()[0]
    unchecked = openvino_runner.OpenVinoRunner(
        openvino_runner.compile_converted(tmp_path / "tower", first), 4
    )(INPUTS)
    assert (verdict["engine"] == first.name) == (lowest_cosine(unchecked, exact(tower)) >= LEAST_COSINE)


@needs_openvino
@pytest.mark.parametrize("name", ["tower.bin", "tower.xml", "manifest.json"])
def test_a_damaged_conversion_is_made_again(name, tmp_path, monkeypatch):
    monkeypatch.setattr(integer_layers, "are_fastest_here", lambda: False)
    before, _ = run(Tower, tmp_path)
    path = tmp_path / "tower" / name
    content = path.read_bytes()
    for damaged in (content[: len(content) // 2], bytes(len(content))):
        path.write_bytes(damaged)
        np.testing.assert_array_equal(run(Tower, tmp_path)[0][0], before[0])


def test_an_engine_that_fails_is_passed_over_and_tried_again_next_time(tmp_path, caplog):
    def broken():
        raise RuntimeError("No space left\non device")

    def sound():
        return lambda inputs: [inputs]

    reference = Reference(INPUTS, lambda: [INPUTS], broken)
    runner = agreeing_runner({"a": broken, "b": sound}, reference, platform="", tower=tmp_path / "tower")
    assert runner(INPUTS)[0] is INPUTS and "No space left on device" in caplog.text
    assert not list(tmp_path.glob("*/*.json"))


def test_the_verdict_is_kept_for_each_platform(tmp_path):
    built = []

    def engine(name, factor):
        def build():
            built.append(name)
            return lambda inputs: [factor * inputs]

        return build

    def choose(platform):
        built.clear()
        engines = {
            "nan": engine("nan", np.nan),
            "negated": engine("negated", -1),
            "sound": engine("sound", 2),
        }
        reference = Reference(INPUTS, lambda: engine("exact", 1)()(INPUTS), engine("fallback", 1))
        runner = agreeing_runner(engines, reference, platform=platform, tower=tmp_path / "tower")
        np.testing.assert_array_equal(runner(INPUTS)[0], 2 * INPUTS)
        return built

    everything = ["exact", "nan", "negated", "sound"]
    assert choose("one") == everything
    assert choose("one") == ["sound"]
    assert choose("another") == everything
    for path in tmp_path.glob("*/*.json"):
        path.write_text("[")
    assert choose("one") == everything
