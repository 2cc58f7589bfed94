import pytest
import torch

from seensaid.base import devices
from seensaid.vlm.files import locate
from seensaid.vlm.model import trial_image
from seensaid.vlm.vqa import VqaModel


def test_memory_that_torch_holds_unused_counts_as_free(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (100, 800))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 600)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 50)
    assert [devices.free_gpu_bytes(torch.device(each)) for each in ("cuda", "cpu")] == [650, 0]


def test_the_verifier_runs_without_cudnn_attention_and_the_setting_is_restored(
    verifier, tmp_path, monkeypatch
):
    model, enabled = VqaModel(locate(verifier), "cpu", tmp_path), []

    def stop(*inputs):
        enabled.append(torch.backends.cuda.cudnn_sdp_enabled())
        raise KeyboardInterrupt

    monkeypatch.setattr(VqaModel, "_network", stop)
    with pytest.raises(KeyboardInterrupt):
        model.ask(trial_image(), ["is there a wall"])
    assert [*enabled, torch.backends.cuda.cudnn_sdp_enabled()] == [False, True]


def test_a_full_gpu_gets_one_line_and_other_errors_their_traceback(command, monkeypatch):
    errors = iter([torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("shapes differ")])

    def fail(prog_name):
        raise next(errors)

    monkeypatch.setattr("seensaid.cli.app", fail)
    assert command() == (1, "", "seensaid: The GPU is out of memory. Free some, or pass --device cpu.\n")
    with pytest.raises(RuntimeError, match="shapes differ"):
        command()
