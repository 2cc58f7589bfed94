"""Choosing where torch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from seensaid.base.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Device {name!r} is not available here. Try --device auto.") from error


def free_gpu_bytes(device: torch.device) -> int:
    """With what torch's allocator holds unused, which after encoding can be most of a small GPU."""
    if device.type != "cuda":
        return 0
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + unused


def is_out_of_memory(error: RuntimeError) -> bool:
    """Apple's MPS raises a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_vnni() -> bool:
    """Whether the processor has AVX-512's instructions for 8-bit products."""
    return torch.cpu._is_vnni_supported()


def has_amx() -> bool:
    """Whether the processor has Intel's matrix units."""
    return torch.cpu._is_amx_tile_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """For sequences whose lengths vary. On recent GPUs torch prefers cuDNN, which plans each new shape anew.

    A plan takes tenths of a second. A backward pass that recomputes activations must be in the same block.
    """
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)
