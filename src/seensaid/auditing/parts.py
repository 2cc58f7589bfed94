"""Scored batches on disk, so that memory does not grow with the dataset and a stopped run can go on."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import safetensors.numpy

from seensaid.auditing.results import PAIR_FACTS, Collected
from seensaid.base.files import atomic
from seensaid.base.storage import AnyPath
from seensaid.findings.record import Finding

_FILES_OPEN = 64


class Parts:
    """Each is a file of findings, and a file of arrays that is written last and marks it as finished."""

    def __init__(self, folder: AnyPath) -> None:
        self._folder = folder

    def is_finished(self, name: str) -> bool:
        return self._arrays(name).exists()

    def write(self, name: str, positions: np.ndarray, part: Collected) -> None:
        """`positions` are those of the part's pairs in their shard."""
        findings, pairs, gathered, *_ = part
        lines = [json.dumps(finding, allow_nan=False).encode() + b"\n" for finding in findings]
        with atomic(self._lines(name)) as scratch:
            scratch.write_bytes(b"".join(lines))
        offsets = np.cumsum([0, *map(len, lines[:-1])])
        arrays = {"$positions": positions, "$offsets": offsets, "$pairs": pairs.view(np.uint8)}
        with atomic(self._arrays(name)) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays | dict(gathered)))

    def collect(self, starts: Mapping[str, int], ids: pa.Array) -> Collected:
        """`starts` gives each part's name, and the place among `ids` at which its shard begins."""
        parts, offsets, facts = (np.zeros(len(ids), kind) for kind in (np.int32, np.int64, PAIR_FACTS))
        for number, (name, start) in enumerate(starts.items()):
            arrays = self._read(name)
            positions = start + arrays["$positions"]
            parts[positions], offsets[positions] = number, arrays["$offsets"]
            facts[positions] = arrays["$pairs"].view(PAIR_FACTS)
        usable, gathered = np.flatnonzero(facts["usable"]), dict[str, np.ndarray]()
        for name, start in starts.items():
            arrays = self._read(name)
            positions = start + arrays["$positions"]
            rows = np.searchsorted(usable, positions[facts["usable"][positions]])
            for column, values in arrays.items():
                if not column.startswith("$"):
                    if column not in gathered:
                        gathered[column] = np.zeros((len(usable), *values.shape[1:]), values.dtype)
                    gathered[column][rows] = values
        return Collected(self._findings(list(starts), parts, offsets), facts, gathered, ids)

    def _findings(self, names: Sequence[str], parts: np.ndarray, offsets: np.ndarray) -> Iterator[Finding]:
        # A part's lines are in the dataset's order, so a file that is still open is at the right one.
        files: dict[int, IO[bytes]] = {}
        try:
            for part, offset in zip(parts, offsets, strict=True):
                if part not in files:
                    if len(files) == _FILES_OPEN:
                        files.pop(next(iter(files))).close()
                    files[part] = self._lines(names[part]).open("rb")
                    files[part].seek(int(offset))
                yield json.loads(files[part].readline())
        finally:
            for file in files.values():
                file.close()

    def _read(self, name: str) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self._arrays(name).read_bytes())

    def _lines(self, name: str) -> AnyPath:
        return self._folder / f"{name}.jsonl"

    def _arrays(self, name: str) -> AnyPath:
        return self._folder / f"{name}.safetensors"
