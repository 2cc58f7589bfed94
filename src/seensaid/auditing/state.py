"""A check's state as two files: JSON for its structure, and safetensors for its arrays."""

from __future__ import annotations

import json
from typing import Any, get_type_hints

import msgspec
import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array

from seensaid.auditing.check import Check
from seensaid.base.errors import InputError


def encode_state(check: Check[Any], state: Any) -> dict[str, bytes]:
    """The files, by name."""
    arrays: dict[str, np.ndarray] = {}

    def extract_arrays(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, csr_array):
            return {
                "$sparse": [extract_arrays(each) for each in (value.data, value.indices, value.indptr)],
                "shape": value.shape,
            }
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufS":
            raise InputError(
                f"The state of check {check.name!r} holds a {type(value).__name__} that cannot be saved. "
                "Use numbers, text, lists, dicts, dataclasses and NumPy arrays of numbers."
            )
        name = str(len(arrays))
        arrays[name] = (
            np.frombuffer(value.tobytes(), np.uint8) if value.dtype.kind == "S" else value.copy(order="C")
        )
        return {"$array": name, "dtype": value.dtype.str, "shape": value.shape}

    document = {"version": check.version, "state": msgspec.to_builtins(state, enc_hook=extract_arrays)}
    if _has_other_keys(document):  # JSON would turn them into text, and later lookups would miss.
        raise InputError(
            f"The state of check {check.name!r} has a dict whose keys are not text. Use text keys."
        )
    files = {f"{check.name}.json": json.dumps(document).encode()}
    return files | ({f"{check.name}.safetensors": safetensors.numpy.save(arrays)} if arrays else {})


def _has_other_keys(node: Any) -> bool:
    if isinstance(node, dict):
        return any(not isinstance(key, str) or _has_other_keys(value) for key, value in node.items())
    return isinstance(node, list | tuple) and any(map(_has_other_keys, node))


def decode_state(check: Check[Any], files: dict[str, bytes]) -> Any:
    tensors = files.get(f"{check.name}.safetensors")
    arrays = safetensors.numpy.load(tensors) if tensors else {}

    def restore_arrays(node: dict[str, Any]) -> Any:
        if "$array" in node:
            return arrays[node["$array"]].view(node["dtype"]).reshape(node["shape"])
        return csr_array(tuple(node["$sparse"]), shape=node["shape"]) if "$sparse" in node else node

    document = json.loads(files[f"{check.name}.json"], object_hook=restore_arrays)
    if document["version"] > check.version:
        raise InputError(
            f"The state of check {check.name!r} was saved by a newer version of it. Upgrade seensaid."
        )
    state = (
        document["state"]
        if document["version"] == check.version
        else check.migrate(document["state"], document["version"])
    )
    if state is None:
        return None
    return msgspec.convert(
        state, get_type_hints(check.fit).get("return", Any), dec_hook=lambda _, value: value
    )
