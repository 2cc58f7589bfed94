"""What a user can say about how to read a dataset."""

from dataclasses import dataclass
from typing import TypedDict

from seensaid.base.errors import InputError
from seensaid.base.files import Location
from seensaid.base.storage import as_path


class ReadArguments(TypedDict, total=False):
    """The fields of `ReadOptions`, as keyword arguments of every public function that reads a dataset."""

    images: Location | None
    split: str | None
    image_column: str | None
    caption_column: str | None
    encoding: str | None
    config: str | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    images: Location | None = None
    """The folder that image names are relative to. By default it is looked for around the dataset."""
    split: str | None = None
    """The split to read, or several joined by commas. By default all are read."""
    image_column: str | None = None
    caption_column: str | None = None
    """For side-car files and tar members, the captions' extension."""
    encoding: str | None = None
    """Of text that is not UTF-8 and has no byte order mark. By default it is detected."""
    config: str | None = None
    """Which of the `configs` in a Hugging Face dataset's card to read. By default its default one."""

    def __post_init__(self) -> None:
        folder = None if self.images is None else as_path(self.images)
        if folder and not str(folder).startswith(("http://", "https://")) and not folder.is_dir():
            raise InputError(f"--images {self.images} is not a folder. Give the folder of the images.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"--encoding {self.encoding} is not known. Give one such as cp1252, cp932 or utf-16-le."
            ) from error

    @property
    def splits(self) -> frozenset[str]:
        """The chosen splits, each under its usual spellings; empty if all are to be read."""
        chosen = {name.strip().lower() for name in (self.split or "").split(",")} - {""}
        if chosen & (validation := {"val", "valid", "validation"}):
            chosen |= validation
        if "train" in chosen:
            chosen.add("restval")  # published results on the Karpathy split train on both
        return frozenset(chosen)


DEFAULT_OPTIONS = ReadOptions()
