"""Finding and loading a vision-language model's files, in a folder or on the Hugging Face Hub."""

from __future__ import annotations

import hashlib
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import torch

from seensaid.base.downloads import MODEL_FILES, DownloadError, snapshot
from seensaid.base.errors import InputError
from seensaid.base.progress import log
from seensaid.features.backbone import quiet_transformers
from seensaid.vlm.model import UnavailableError

_FILES = (*MODEL_FILES, "*.jinja")


class ModelFiles(NamedTuple):
    name: str
    folder: Path
    revision: str
    """The Hub commit. For a folder, a hash of its files' sizes and times, as the weights may be huge."""


def locate(name: str, revision: str | None = None) -> ModelFiles:
    """The network is used only for a model that is not yet on disk. A folder has only one revision."""
    if (folder := Path(name).expanduser()).is_dir():
        files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
        listing = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return ModelFiles(str(folder.resolve()), folder, hashlib.sha256(repr(listing).encode()).hexdigest())
    try:
        folder = snapshot(name, revision, _FILES, lambda found: (found / "tokenizer_config.json").exists())
    except DownloadError as error:
        raise UnavailableError(
            f"The model {name!r} is not a folder and could not be downloaded ({error}). "
            "Check the name and the connection, or give a folder."
        ) from error
    return ModelFiles(name, folder, folder.name)


def load_part(auto_class: str, files: ModelFiles, **options: Any) -> Any:
    """The processor or the network, by the name of the class of transformers that loads it."""
    from safetensors import SafetensorError

    loader = getattr(quiet_transformers(), auto_class)
    options |= {"trust_remote_code": False, "local_files_only": True}
    try:
        with _without_num2words() if auto_class == "AutoProcessor" else nullcontext():
            return loader.from_pretrained(files.folder, **options)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0][:200]
        raise InputError(
            f"{files.name} does not load as an image-text-to-text model ({cause}). "
            "Choose one with safetensors weights and no code of its own."
        ) from error


def _without_num2words() -> AbstractContextManager[object]:
    """SmolVLM's processor demands it, and uses it only for videos. Its own dependency has no wheel."""
    from unittest.mock import patch

    return patch("transformers.models.smolvlm.processing_smolvlm.num2words", str, create=True)


def load_network(files: ModelFiles, dtype: torch.dtype, device: torch.device) -> Any:
    log.info("Loading %s", files.name)
    network = load_part("AutoModelForImageTextToText", files, dtype=dtype, use_safetensors=True)
    # Given a slice of each row's states, torch would copy the whole head once for each row.
    network.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return network.requires_grad_(False).to(device)
