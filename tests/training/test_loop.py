import errno
import json
from pathlib import Path

import pytest
import torch

import seensaid
from seensaid import InputError
from seensaid.training import Schedule, Task, fit
from seensaid.training.task import shuffled_batches
from seensaid.training.tensors import read_tensors


class Climb(Task):
    """One weight that rises with every step, and is best at `target`."""

    validation_name = "closeness"

    def __init__(self, target):
        super().__init__()
        self.model = torch.nn.Linear(1, 1)
        self.model.bias.data.zero_()
        self.target = target

    def batches(self, size, rng):
        return shuffled_batches(4, size, rng)

    def loss(self, batch, done):
        return -self.model.bias.sum()

    def validate(self):
        return None if self.target is None else -abs(self.model.bias.item() - self.target)


def test_the_best_epoch_is_kept_or_without_validation_the_last():
    schedule = Schedule(epochs=4, batch_size=2, learning_rate=0.1, weight_decay=0)
    validated, unvalidated = Climb(target=4), Climb(target=None)
    scores = [epoch.validation for epoch in fit(validated, schedule)]
    fit(unvalidated, schedule)
    assert validated.validate() == max(scores) == scores[1]
    # Adam moves by the rate at each of 4 × 26 steps, and the rate averages half its peak.
    assert unvalidated.model.bias.item() == pytest.approx(5.2, abs=0.01)


def test_an_epoch_of_the_warm_up_is_not_kept_even_if_it_is_best():
    task = Climb(target=4)
    task.kept_after = 0.5
    history = fit(task, Schedule(epochs=4, batch_size=2, learning_rate=0.1, weight_decay=0))
    assert task.validate() == history[2].validation < history[1].validation


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), InputError),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"), InputError),
        (RuntimeError("shapes cannot be multiplied"), RuntimeError),
    ],
)
def test_only_running_out_of_memory_is_blamed_on_the_batch_size(error, raised):
    class Failing(Climb):
        def loss(self, batch, done):
            raise error

    with pytest.raises(raised, match="--batch-size" if raised is InputError else "shapes"):
        fit(Failing(None), Schedule(epochs=1, batch_size=2, learning_rate=0.1, weight_decay=0))


def test_the_rate_rises_and_falls_to_zero():
    schedule = Schedule(epochs=1, batch_size=1, learning_rate=0.2, weight_decay=0)
    assert [schedule.rate_at(done) for done in (0.05, 0.1, 0.55, 1)] == pytest.approx([0.1, 0.2, 0.1, 0])


@pytest.fixture(params=["tagger", "captioner"])
def train(request, rooms, new_rooms, backbone):
    common = {"backbone": backbone, "epochs": 2, "batch_size": 4, "val": new_rooms, "device": "cpu"}
    if request.param == "tagger":
        return lambda out, **more: seensaid.train_tagger(rooms, out, **common, **more)
    return lambda out, **more: seensaid.train_captioner(
        rooms, out, size="tiny", method="nic", **common, **more
    )


def stop_with_a_full_disk(train, out, at_write):
    writes = []
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        writes.append(path)
        if len(writes) == at_write:
            write_bytes(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_up)
        train(out)


def test_after_a_full_disk_a_rerun_equals_an_unbroken_run(train, tmp_path, caplog):
    caplog.set_level("INFO", "seensaid")
    unbroken = read_tensors(train(tmp_path / "unbroken") / "weights.safetensors")[0]
    for at_write, epochs_kept in ((2, 1), (3, 2)):
        out = tmp_path / str(at_write)
        stop_with_a_full_disk(train, out, at_write)
        resumed = read_tensors(train(out) / "weights.safetensors")[0]
        assert f"Resuming after epoch {epochs_kept}" in caplog.text
        assert all(torch.equal(resumed[name], tensor) for name, tensor in unbroken.items())
        assert sorted(path.name for path in out.iterdir()) == [
            "curve.png",
            "model.json",
            "weights.safetensors",
        ]


def test_another_run_never_resumes_or_replaces_this_one_unasked(train, tmp_path):
    stop_with_a_full_disk(train, tmp_path, at_write=2)
    with pytest.raises(InputError, match="not fully trained"):
        seensaid.evaluate(tmp_path, "anything")
    with pytest.raises(InputError, match="other data or settings"):
        train(tmp_path, seed=1)
    train(tmp_path, seed=1, overwrite=True)
    assert json.loads((tmp_path / "model.json").read_text())["training"]["schedule"]["seed"] == 1
    with pytest.raises(InputError, match="already exists"):
        train(tmp_path, seed=1)
