"""A model's files from the Hugging Face Hub."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from seensaid.base.files import read_json
from seensaid.base.progress import log

MODEL_FILES = ("*.json", "*.safetensors", "*.model", "*.txt")
"""Pickled weights and a repository's own code are never fetched."""

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class DownloadError(Exception):
    """Its text is the cause, in a few words."""


def snapshot(
    name: str, revision: str | None, files: Sequence[str], is_usable: Callable[[Path], bool]
) -> Path:
    """The model's folder. The network is used only if the one on disk lacks weights or is not usable."""
    from huggingface_hub import snapshot_download

    download = partial(snapshot_download, name, revision=revision, allow_patterns=list(files))
    with suppress(OSError, ValueError):
        # An interrupted download leaves some of the files.
        if _has_weights(folder := Path(download(local_files_only=True))) and is_usable(folder):
            return folder
    log.info("Downloading %s", name)
    try:
        return Path(download(local_files_only=False))
    except Exception as error:  # The Hub's two HTTP clients share no base class for timeouts and proxies.
        # The message itself is left out: it may hold a proxy's password.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise DownloadError(cause) from error


def _has_weights(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = set(read_json(index)["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all((folder / name).exists() for name in ("config.json", *shards))
