"""Reading single tensors of a checkpoint, without building the model."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from seensaid.base.errors import InputError


class Weights:
    def __init__(self, folder: Path, renamed: Callable[[str], str] = str) -> None:
        """`renamed` gives the name by which a tensor is asked for, from its name in the files."""
        try:
            files = [safe_open(path, "pt") for path in sorted(folder.glob("*.safetensors"))]
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"The weights in {folder} cannot be read ({error}). Download or copy them again."
            ) from error
        self._tensors = {
            renamed(name): file.get_slice(name)
            for file in files
            for name in file.keys()  # noqa: SIM118 (not a dict)
        }

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> np.ndarray:
        return self._tensors[name][:].float().numpy()

    def rows(self, name: str, ids: np.ndarray) -> np.ndarray:
        """Some rows of a table that is too large to load."""
        table = self._tensors[name]
        distinct, places = np.unique(ids, return_inverse=True)
        rows = np.stack([table[row].float().numpy() for row in distinct.tolist()])
        return rows[places.reshape(ids.shape)]

    def fingerprint(self) -> str:
        """A hash of each tensor's first row. It knows a copy of a model from a fine-tune, in milliseconds."""
        digest = hashlib.sha256()
        for name in sorted(self._tensors):
            tensor = self._tensors[name]
            if tensor.get_shape():
                digest.update(name.encode() + tensor[:1].float().numpy().tobytes())
        return digest.hexdigest()[:16]
