"""Finding a backbone's files, and what they say without loading it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor

from seensaid.base.choices import require_range
from seensaid.base.downloads import MODEL_FILES, DownloadError, snapshot
from seensaid.base.errors import InputError
from seensaid.base.files import read_json
from seensaid.features.preprocessing import Preprocessing

_TOKENIZER_FILES = (("tokenizer.json",), ("*.model",), ("vocab.txt",), ("vocab.json", "merges.txt"))
_SIZED_NAME = re.compile(r"(.*?)(?:@(\d{1,9})px)?", re.DOTALL)
_SMALLEST_SIDE, _LARGEST_SIDE = 32, 2048


@dataclass(frozen=True)
class Backbone:
    name: str
    folder: Path
    revision: str
    side: int | None = None
    """The input's side in pixels, where the name ends in one: `timm/vgg16.tv_in1k@576px`."""
    tuned: Mapping[str, Tensor] = field(default_factory=dict, repr=False, compare=False)
    """Weights that replace the image tower's own."""
    stored_preprocessing: Preprocessing | None = None
    """What a saved model was trained with. It outranks the backbone's files."""

    @classmethod
    def locate(cls, name: str, revision: str | None = None) -> Backbone:
        """Find a local folder or a Hub model. The network is used only for one that is not yet on disk."""
        parts = _SIZED_NAME.fullmatch(name)
        assert parts
        place, side = parts[1], int(parts[2]) if parts[2] else None
        if side is not None:
            require_range("the backbone's input size", side, _SMALLEST_SIDE, _LARGEST_SIDE)
        if not Path(place).is_dir():
            folder = _snapshot(place, revision)
            return cls(name, folder, folder.name, side)
        folder = Path(place).resolve()
        found = _folder_revision(folder)
        if revision not in (None, found):
            raise InputError(
                f"The backbone in {folder} has changed since this model was trained, or is another one. "
                "Restore it, or give its folder as --backbone."
            )
        return cls(str(folder) + name.removeprefix(place), folder, found, side)

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "config.json"))

    @property
    def has_text(self) -> bool:
        """Whether texts can be compared with its images. Tuning moves the images away from them."""
        return "text_config" in self.config and not self.tuned

    @property
    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.config

    @cached_property
    def has_tokenizer(self) -> bool:
        return any(all(any(self.folder.glob(name)) for name in names) for names in _TOKENIZER_FILES)

    def require_tokenizer(self) -> None:
        """Without its files, transformers may build an empty tokenizer that reads every text alike."""
        if not self.has_tokenizer:
            choices = ", or ".join(" with ".join(names) for names in _TOKENIZER_FILES)
            raise InputError(
                f"The backbone in {self.folder} has no tokenizer: it needs {choices}. "
                "Save its tokenizer there with save_pretrained."
            )

    @cached_property
    def preprocessing(self) -> Preprocessing:
        if self.stored_preprocessing:
            return self.stored_preprocessing
        if self.side and not (self.is_timm and not self.config["pretrained_cfg"].get("fixed_input_size")):
            raise InputError(
                f"{self.name}: only a convolutional timm model takes another input size. "
                f"Leave out @{self.side}px."
            )
        try:
            if self.is_timm:
                return Preprocessing.from_timm(self.config["pretrained_cfg"], self.side)
            # Importing transformers takes seconds, so it is asked only for what the file leaves to defaults.
            with suppress(KeyError):
                return Preprocessing.from_config(_image_settings(self.folder))
            processor = quiet_transformers().AutoImageProcessor.from_pretrained(
                self.folder, trust_remote_code=False
            )
            return Preprocessing.from_config(json.loads(processor.to_json_string()))
        except InputError:
            raise
        except (KeyError, TypeError, AttributeError, ValueError, OSError, ImportError) as error:
            files = "config.json" if self.is_timm else "processor_config.json or preprocessor_config.json"
            raise InputError(
                f"{self.name} gives no fixed image size, mean and deviation in {files}. "
                "Choose a vision or image-text model with a fixed input size."
            ) from error


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _image_settings(folder: Path) -> dict[str, Any]:
    """From where transformers looks: first in a whole processor's file, then in an image processor's own."""
    whole, own = folder / "processor_config.json", folder / "preprocessor_config.json"
    settings = read_json(whole).get("image_processor") if whole.exists() else None
    settings = settings or (read_json(own) if own.exists() else {})
    return {name: value for name, value in settings.items() if value is not None}


def moved_name(name: str, new_place: str) -> str:
    """The backbone `name` in its new place. It keeps its input size."""
    old, new = _SIZED_NAME.fullmatch(name), _SIZED_NAME.fullmatch(new_place)
    assert old and new
    return new[1] + name.removeprefix(old[1])


def _snapshot(name: str, revision: str | None) -> Path:
    try:
        return snapshot(name, revision, MODEL_FILES, _is_usable)
    except DownloadError as error:
        raise InputError(
            f"Backbone {name!r} is not a folder and could not be downloaded ({error}). "
            "Check the connection, or give the right name or folder as --backbone."
        ) from error


def _is_usable(folder: Path) -> bool:
    backbone = Backbone("", folder, "")
    has_settings = backbone.is_timm or bool(_image_settings(folder))
    return has_settings and (backbone.has_tokenizer or not backbone.has_text)


def _folder_revision(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in MODEL_FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
