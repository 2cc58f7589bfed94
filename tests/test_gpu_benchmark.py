"""`benchmarks/gpu.py` at its tiny size, where the device is the CPU."""

import json
import operator
import os
import runpy
import sys
import time
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from seensaid.training import loop

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda name: import_module(f"gpu_parts.{name}")


@pytest.fixture
def benchmark_results(part, command, monkeypatch, tmp_path):
    """Runs it in this process, which saves starting five others, and with two steps an epoch."""
    gpu = import_module("gpu")

    def call(step, bench, seconds):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", os.environ["HF_HUB_CACHE"])
        return step(bench)

    def measure(*arguments):
        if arguments[0] == "-m":
            assert command(*arguments[2:])[0] == 0
        else:
            monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
            runpy.run_path(sys.argv[0], run_name="__main__")
        return import_module("processes").Run(1, 1, 1, b"")

    def run(*arguments):
        code = gpu.main([str(tmp_path / "results.json"), "--size", "tiny", *arguments])
        return code, json.loads((tmp_path / "results.json").read_text())

    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE"):
        monkeypatch.setenv(name, "")  # So that they are restored.
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(gpu, "Worker", lambda: nullcontext(SimpleNamespace(call=call)))
    monkeypatch.setattr(part("timing"), "measure", measure)
    monkeypatch.setattr(
        loop, "_epoch_batches", lambda task, plan, rng: task.batches(plan.batch_size, rng)[:2]
    )
    monkeypatch.setattr("seensaid.training.folder.plot_curve", lambda *_: None)
    return run


def test_every_step_passes(benchmark_results):
    code, results = benchmark_results()
    assert {name: each for name, each in results.items() if each["status"] != "passed"} == {}
    assert code == 0 and results["fine-tuning"]["checks"] and results["time/default"]["checks"]


def test_a_device_that_does_not_learn_fails_and_later_steps_still_run(benchmark_results, part, monkeypatch):
    trained = part("paths").Side.trained

    def faulty(side, *arguments, **settings):
        fault = {"learning_rate": 1e-9} if side.folder.name == "device" else {}
        return trained(side, *arguments, **settings | fault)

    def crash(bench):
        raise part("worker").StepError("planted")

    monkeypatch.setattr(part("paths").Side, "trained", faulty)
    monkeypatch.setitem(part("steps").STEPS, "verifier", crash)
    names = ["features", "verifier", "tagger/plain", "captioner/plain"]
    code, results = benchmark_results("--only", *names)
    assert (code, [results[name]["status"] for name in names]) == (1, ["passed", "error", "failed", "failed"])


@pytest.mark.parametrize(
    ("found", "expected", "error"),
    [
        ([[101, 1], [103, 5]], [[100, 0], [104, 4]], 0.5),
        ([102, 102], [100, 104], 1),
        ([104, 100], [100, 104], 2),
        ([1, None, 3], [1, None, 3], 0),
        ([1, np.nan, 3], [1, 2, 3], np.inf),
        ([None, None], [None, None], np.inf),
        ([1, 1], [1, 1], np.inf),
        ([1, 2], [1, 2, 3], np.inf),
        (["a", "b", "c", "d"], ["a", "b", "c", "e"], 0.25),
    ],
)
def test_the_error_is_relative_to_how_much_the_items_differ(found, expected, error, part):
    assert part("comparison").error(found, expected) == error


@pytest.mark.parametrize(
    ("step", "seconds", "message"),
    [
        ((operator.truediv, 1, 0), 60, "ZeroDivisionError"),
        ((os._exit, 9), 60, "code 9"),
        ((time.sleep, 60), 0, "time"),
    ],
)
def test_a_worker_is_kept_until_a_step_fails(step, seconds, message, part):
    with part("worker").Worker() as worker:
        first = worker.call(os.getpid, seconds=60)
        assert worker.call(os.getpid, seconds=60) == first
        with pytest.raises(part("worker").StepError, match=message):
            worker.call(*step, seconds=seconds)
        assert worker.call(os.getpid, seconds=60) != first


@pytest.mark.parametrize(
    ("config", "kind", "count"),
    [
        ("backbone_config", "SiglipModel", 375_187_970),
        ("verifier_config", "BlipForQuestionAnswering", 361_230_140),  # with its head tied
        ("chat_config", "Idefics3ForConditionalGeneration", 256_484_928),
    ],
)
def test_the_real_sizes_have_as_many_parameters_as_the_published_models(config, kind, count, part):
    models = part("models")
    with torch.device("meta"):
        network = getattr(models.transformers, kind)(getattr(models, config)(is_real=True))
    assert network.num_parameters() == count
