"""Scored batches on disk, so that memory does not grow with the dataset and a stopped run can go on."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import safetensors.numpy

from seensaid.auditing.results import ScoredPart
from seensaid.base.files import atomic
from seensaid.findings.record import Finding


class Parts:
    """Each is a file of findings, and a file of arrays that is written last and marks it as finished."""

    def __init__(self, folder: Path, batches: Sequence[np.ndarray]) -> None:
        self._folder, self._batches = folder, batches

    def is_finished(self, number: int) -> bool:
        return self._arrays(number).exists()

    def write(self, number: int, part: ScoredPart, gathers: Sequence[str]) -> None:
        lines = [json.dumps(finding, allow_nan=False).encode() + b"\n" for finding in part.findings()]
        with atomic(self._lines(number)) as scratch:
            scratch.write_bytes(b"".join(lines))
        offsets = np.cumsum([0, *map(len, lines[:-1])])
        with atomic(self._arrays(number)) as scratch:
            arrays = {"$offsets": offsets, "$usable": part.usable, **part.gathered(gathers)}
            scratch.write_bytes(safetensors.numpy.save(arrays))

    def gathered(self) -> tuple[np.ndarray, Mapping[str, np.ndarray]]:
        """The positions of the usable pairs in the dataset, ascending, and the gathered columns of those."""
        positions = [batch[self._read(number)["$usable"]] for number, batch in enumerate(self._batches)]
        usable = np.sort(np.concatenate(positions))
        columns: dict[str, np.ndarray] = {}
        for number, some in enumerate(positions):
            for name, values in self._read(number).items():
                if not name.startswith("$"):
                    if name not in columns:
                        columns[name] = np.zeros((len(usable), *values.shape[1:]), values.dtype)
                    columns[name][np.searchsorted(usable, some)] = values
        return usable, columns

    def findings(self) -> Iterator[Finding]:
        """In the dataset's order."""
        parts, offsets = np.zeros((2, sum(map(len, self._batches))), np.int64)
        for number, batch in enumerate(self._batches):
            parts[batch], offsets[batch] = number, self._read(number)["$offsets"]
        for number, positions in groupby(range(len(parts)), key=parts.__getitem__):
            with self._lines(number).open("rb") as lines:
                for position in positions:
                    lines.seek(offsets[position])
                    yield json.loads(lines.readline())

    def _read(self, number: int) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self._arrays(number).read_bytes())

    def _lines(self, number: int) -> Path:
        return self._folder / f"{number}.jsonl"

    def _arrays(self, number: int) -> Path:
        return self._folder / f"{number}.safetensors"
