import pytest
import torch

from seensaid import InputError
from seensaid.base import distributed


@pytest.mark.parametrize(
    ("cuda", "nccl", "backend"), [(True, False, "gloo"), (True, True, None), (False, False, None)]
)
def test_a_gpu_without_nccl_gets_gloo(cuda, nccl, backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: nccl)
    assert distributed._backend() == backend


def test_an_apple_gpu_is_refused_and_other_devices_get_their_group():
    group = distributed.ProcessGroup(0, 2, cpu_group := object())
    assert [group.for_tensors_on(torch.device(each)) for each in ("cpu", "cuda")] == [cpu_group, None]
    with pytest.raises(InputError, match="--device cpu"):
        group.for_tensors_on(torch.device("mps"))
