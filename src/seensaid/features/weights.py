"""Reading single tensors of a backbone, without building the model."""

from __future__ import annotations

import hashlib

import numpy as np
from safetensors import SafetensorError, safe_open

from seensaid.base.errors import InputError
from seensaid.features.backbone import Backbone


class Weights:
    def __init__(self, backbone: Backbone) -> None:
        try:
            files = [safe_open(path, "pt") for path in sorted(backbone.folder.glob("*.safetensors"))]
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"The weights in {backbone.folder} cannot be read ({error}). Download or copy them again."
            ) from error
        self._file_of = {name: file for file in files for name in file.keys()}  # noqa: SIM118 (not a dict)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file_of[name].get_tensor(name).float().numpy()

    def rows(self, name: str, ids: np.ndarray) -> np.ndarray:
        """Some rows of a table that is too large to load."""
        table = self._file_of[name].get_slice(name)
        distinct, places = np.unique(ids, return_inverse=True)
        rows = np.stack([table[row].float().numpy() for row in distinct.tolist()])
        return rows[places.reshape(ids.shape)]

    def fingerprint(self) -> str:
        """A hash of each tensor's first row. It knows a copy of a model from a fine-tune, in milliseconds."""
        digest = hashlib.sha256()
        for name in sorted(self._file_of):
            tensor = self._file_of[name].get_slice(name)
            if tensor.get_shape():
                digest.update(name.encode() + tensor[:1].float().numpy().tobytes())
        return digest.hexdigest()[:16]
