import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny import read_lines, write_lines, write_rooms

JOBS = """
import os, sys
from pathlib import Path
import numpy as np
import seensaid
from seensaid.base import devices
from seensaid.features import runners

data, backbone, out = sys.argv[1], sys.argv[2], Path(sys.argv[3])
devices.has_bfloat16 = lambda device: False  # Its rounding would hide a small fault in the gradient.
encoded, run = [], runners.TorchRunner.__call__
runners.TorchRunner.__call__ = lambda self, x: encoded.append(len(x) * (x.dtype == np.uint8)) or run(self, x)
shared = {"backbone": backbone, "cache": out / "cache", "device": "cpu"}
verdict = seensaid.audit(data, out / "audit", **shared).verdict
seensaid.train_tagger(data, out / "tagger", method="plain", epochs=1, batch_size=7, **shared)
brief = {"size": "tiny", "epochs": 1, "batch_size": 5}
seensaid.train_captioner(data, out / "captioner", arch="rstnet", **brief, **shared)
# With one image in a batch, the second process is idle.
brief |= {"batch_size": 1, "method": "nic", "self_critical": out / "captioner"}
seensaid.train_captioner(data, out / "tuned", **brief, **shared)
(out / f"encoded-{os.environ.get('RANK')}").write_text(f"{sum(encoded)} {verdict}")
"""


@pytest.fixture(scope="module")
def outputs(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("torchrun")
    data = write_rooms(folder / "rooms", 32)
    rows = read_lines(data)
    for row in rows[::3]:  # Unequal lengths give the processes unequal shares of the loss.
        row["caption"] += " A wall over a floor."
    (data.parent / "broken.png").write_bytes(b"no picture")
    write_lines(data, [*rows, *({"image": name, "caption": "a wall"} for name in ("broken.png", "gone.png"))])
    (folder / "jobs.py").write_text(JOBS)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    for name, launcher in (("one", []), ("two", torchrun)):
        command = [sys.executable, *launcher, folder / "jobs.py", data, backbone, folder / name]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("Skipped gone.png") == 4
    return folder / "one", folder / "two"


def test_each_image_is_encoded_by_one_process_and_both_return_the_audit(outputs):
    (alone, verdict), *shares = (
        path.read_text().split(maxsplit=1) for out in outputs for path in out.glob("encoded-*")
    )
    counts = [int(count) for count, _ in shares]
    # CLIP's audit needs no grid, so the tagger encodes each image a second time.
    assert sum(counts) == int(alone) == 2 * 32 and min(counts) > 8
    assert [said for _, said in shares] == [verdict] * 2


def test_two_processes_find_what_one_does(outputs):
    one, two = (read_lines(out / "audit" / "findings.jsonl") for out in outputs)
    assert [row["issues"] for row in one] == [row["issues"] for row in two]
    assert [row["issues"] for row in two[-2:]] == [["unreadable_image"], ["missing_image"]]
    assert [row["match"] for row in two] == pytest.approx([row["match"] for row in one], abs=0.01)


@pytest.mark.parametrize("model", ["tagger", "captioner"])
def test_two_processes_train_what_one_does(outputs, model):
    one, two = (json.loads((out / model / "model.json").read_text())["training"] for out in outputs)
    assert two["history"][0]["loss"] == pytest.approx(one["history"][0]["loss"], rel=1e-3)
    one, two = (load_file(out / model / "weights.safetensors") for out in outputs)
    assert np.concatenate([abs(one[name] * 1.0 - two[name]).ravel() for name in one]).mean() < 1e-4


def test_a_second_stage_learns_while_one_process_is_idle(outputs):
    before, after = (
        load_file(outputs[1] / model / "weights.safetensors") for model in ("captioner", "tuned")
    )
    assert 0 < abs(after["output.weight"] - before["output.weight"]).max() < 0.01
