"""A model on disk: `model.json`, `weights.safetensors` and `curve.png` in one folder."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from seensaid.base.distributed import current_group
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath, atomic, first_bytes, read_json, refuse_existing_in, write_json
from seensaid.base.progress import log
from seensaid.data import Dataset, refuse_overwriting
from seensaid.features.signature import PRECISIONS
from seensaid.training.checkpoint import Checkpoint
from seensaid.training.curve import plot_curve
from seensaid.training.loop import fit
from seensaid.training.task import Schedule, Task
from seensaid.training.tensors import read_tensors, write_tensors

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    kind: str
    """`tagger` or `captioner`."""
    signature: dict[str, Any]
    """Of the features that it was trained on, and keeps using."""
    settings: dict[str, Any]
    vocabulary: list[str]


class ModelFolder:
    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.own_tagger = self.path / "tagger"
        self._description = self.path / "model.json"
        self._weights = self.path / "weights.safetensors"
        self._checkpoint = self.path / "checkpoint.safetensors"

    def claim(self, overwrite: bool) -> None:
        """Stop before any work if training here would replace something. An unfinished run may go on."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, and a model is a folder. Choose another --out.")
        ours: dict[str, Callable[[Path], bool]] = {
            self._description.name: _is_description,
            self._weights.name: _holds_our_tensors,
            self._checkpoint.name: _holds_our_tensors,
            "curve.png": lambda _: self._description.exists() or self._checkpoint.exists(),
        }
        refuse_existing_in(self.path, overwrite or self._checkpoint.exists(), ours)

    def claim_for(self, export: Callable[[Path], None]) -> None:
        """After `claim`: stop if a file that `export` writes is there, and no run of ours exported it."""
        is_ours = self._checkpoint.exists() or (self._description.exists() and not self._weights.exists())
        with _exported(export) as files:
            refuse_existing_in(self.path, True, {file.name: lambda _: is_ours for file in files})

    def protect(self, *datasets: Dataset | None) -> None:
        """Stop before any work if saving the model would replace a file of these datasets."""
        outputs = (self._description, self._weights, self._checkpoint, self.own_tagger)
        for dataset in filter(None, datasets):
            refuse_overwriting(dataset, *outputs, self.path / "curve.png")

    def checkpoint(self, model: SavedModel, schedule: Schedule, data: str, overwrite: bool) -> Checkpoint:
        """A run may go on in another precision, since `auto` differs between devices and releases.

        With `overwrite` it starts again, as it does for any other change.
        """

        def made_in(precision: str) -> Checkpoint:
            run = asdict(model) | {"signature": model.signature | {"precision": precision}}
            return Checkpoint(self._checkpoint, _digest([run, asdict(schedule), data]))

        earlier = (each for each in map(made_in, () if overwrite else PRECISIONS) if each.is_resumable())
        return next(earlier, made_in(model.signature["precision"]))

    def train(
        self,
        task: Task,
        schedule: Schedule,
        model: SavedModel,
        *,
        data: str,
        overwrite: bool,
        tagger: ModelFolder | None = None,
        export: Callable[[Path], None] | None = None,
    ) -> None:
        """Train or resume, then save. `data` is a fingerprint of everything that the task reads.

        `tagger` is one that the model cannot run without, and is copied in. `export` fills a folder with
        the model's files in another library's format, which then take the place of `weights.safetensors`.
        """
        checkpoint = self.checkpoint(model, schedule, data, overwrite)
        if not overwrite and self._checkpoint.exists() and not checkpoint.is_resumable():
            raise InputError(
                f"{self.path} holds an unfinished run with other data or settings. "
                "Repeat that command to resume it, or pass --overwrite."
            )
        if tagger:
            refuse_existing_in(self.path, overwrite=True, ours={self.own_tagger.name: _is_copied_tagger})
        history = fit(task, schedule, checkpoint)
        if not current_group().is_main:
            return
        plot_curve(history, task.validation_name, self.path / "curve.png")
        if tagger:
            with atomic(self.own_tagger) as scratch:
                scratch.mkdir()
                for file in (tagger._description, tagger._weights):
                    shutil.copyfile(file, scratch / file.name)
        if export:
            with _exported(export) as files:
                for file in files:
                    with atomic(self.path / file.name) as scratch:
                        shutil.copyfile(file, scratch)
            self._weights.unlink(missing_ok=True)
        else:
            write_tensors(self._weights, task.model.state_dict(), {"vocabulary": _digest(model.vocabulary)})
        training = {"schedule": asdict(schedule), "history": [asdict(epoch) for epoch in history]}
        write_json(self._description, {"version": FORMAT_VERSION, **asdict(model), "training": training})
        self._checkpoint.unlink()
        log.info("Saved the %s in %s", model.kind, self.path)

    def is_finished(self) -> bool:
        return _is_description(self._description)

    def describe(self, kind: str | None = None) -> SavedModel:
        """Read `model.json`, which must describe a model of `kind` if that is given."""
        if not self._description.is_file():
            if self._checkpoint.exists():
                raise InputError(f"{self.path} is not fully trained. Repeat its train command to resume.")
            raise InputError(f"{self.path} has no model.json. Give a folder that `seensaid train` wrote.")
        stored = read_json(self._description)
        try:
            if stored["version"] > FORMAT_VERSION:
                raise InputError(f"{self.path} was saved by a newer seensaid. Upgrade to use it.")
            model = SavedModel(**{name: stored[name] for name in SavedModel.__dataclass_fields__})
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{self._description} is not a seensaid model. Give a folder that `seensaid train` wrote."
            ) from error
        if kind not in (None, model.kind):
            raise InputError(f"{self.path} is a {model.kind}. Give a folder from `seensaid train {kind}`.")
        return model

    @contextmanager
    def consistent(self) -> Iterator[None]:
        """Around the building of a network from `model.json` and the loading of its weights."""
        try:
            yield
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{self.path}: model.json does not describe its weights. Restore both from the same run."
            ) from error

    def seed(self) -> int:
        self.describe()
        with self.consistent():
            return int(read_json(self._description)["training"]["schedule"]["seed"])

    def fingerprint(self) -> str:
        with self._weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def weights(self, model: SavedModel) -> dict[str, Tensor]:
        tensors, header = read_tensors(self._weights)
        if header.get("vocabulary") != _digest(model.vocabulary):
            raise InputError(
                f"{self._weights} was trained with another vocabulary than the one in model.json. "
                "Restore both files from the same run."
            )
        return tensors


@contextmanager
def _exported(export: Callable[[Path], None]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory(prefix="seensaid-") as folder:
        export(Path(folder))
        yield sorted(Path(folder).iterdir())


def _is_description(path: Path) -> bool:
    try:
        ModelFolder(path.parent).describe()
    except InputError:
        return False
    return True


def _holds_our_tensors(path: Path) -> bool:
    return b'"__metadata__":{"seensaid":' in first_bytes(path)


def _is_copied_tagger(folder: Path) -> bool:
    """A tagger that was trained there has a curve too, and is the user's."""
    names = {path.name for path in folder.glob("*")}
    return names == {"model.json", "weights.safetensors"} and _is_description(folder / "model.json")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
