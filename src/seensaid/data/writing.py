"""An edited copy of a dataset, in the format that was read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import atomic
from seensaid.data.dataset import Dataset
from seensaid.data.formats.layout import Layout
from seensaid.data.formats.registry import OPENERS
from seensaid.data.formats.source import Edits, Source
from seensaid.data.image_files import image_path, is_file, is_relative
from seensaid.data.protection import refuse_overwriting


def write_dataset(
    dataset: Dataset, out: Path, *, keep: np.ndarray | None = None, captions: Mapping[int, str] | None = None
) -> None:
    """Write the pairs at the positions `keep` (all by default), with `captions` replaced by position.

    The copy has the source's order and other columns, and finds its images from where it is written.
    """
    layout = dataset.layout
    check_destination(dataset, out)
    places = dataset.places if keep is None else dataset.places[np.asarray(keep, dtype=np.int64)]
    places = places[np.lexsort(places.T[::-1])]
    new_captions: list[dict[tuple[int, int], str]] = [{} for _ in layout.sources]
    for position, caption in (captions or {}).items():
        number, row, slot = dataset.places[position].tolist()
        new_captions[number][row, slot] = caption
    bounds = places[:, 0].searchsorted(np.arange(len(layout.sources) + 1))
    with atomic(out) as scratch:
        for number, source in enumerate(layout.sources):
            inner = Path() if layout.folder is None else source.path.relative_to(layout.folder)
            (scratch / inner).parent.mkdir(parents=True, exist_ok=True)
            relocate = _pointing_back(source, (out / inner).parent)
            if layout.owns_images:
                relocate = _copying(source, (scratch / inner).parent, relocate)
            # Column-major, so that looking a row up does not copy the column.
            kept = np.asfortranarray(places[bounds[number] : bounds[number + 1], 1:])
            source.write(scratch / inner, Edits(kept=kept, captions=new_captions[number], relocate=relocate))


def check_destination(dataset: Dataset, out: Path) -> None:
    """Refuse an `out` whose writing would change the dataset, or that could not be read back."""
    layout, target = dataset.layout, out.resolve()
    if _would_change(layout, target):
        raise InputError(f"Writing {out} would change {dataset.label} itself. Choose an --out outside it.")
    refuse_overwriting(dataset, out)
    source = layout.sources[0]
    if copy_is_folder(dataset):
        if out.suffix.lower() in OPENERS:
            raise InputError(f"A copy of {dataset.label} is a folder. Take {out.suffix} off --out.")
        if target.is_file():
            raise InputError(
                f"{out} is a file, and a copy of {dataset.label} is a folder. Choose another --out."
            )
        if Path.cwd().is_relative_to(target):
            raise InputError(f"Writing {out} would replace the working folder. Choose a new folder as --out.")
    elif target.is_dir() or out.suffix.lower() in OPENERS.keys() - {
        *source.extensions,
        source.path.suffix.lower(),
    }:
        raise InputError(
            f"A copy of {dataset.label} is one {source.format} file. "
            f"Choose an --out that ends in {source.extensions[0]}, not {out}."
        )


def copy_is_folder(dataset: Dataset) -> bool:
    return dataset.layout.folder is not None or not dataset.layout.sources[0].extensions


def _would_change(layout: Layout, target: Path) -> bool:
    if any(source.path.resolve().is_relative_to(target) for source in layout.sources):
        return True
    if layout.pattern is not None and layout.folder is not None:
        copies = (target / source.path.relative_to(layout.folder) for source in layout.sources)
        # fnmatch lets a star cross folders, as only ** does in a glob.
        deep, pattern = "**" in layout.pattern, layout.pattern
        return any(
            fnmatch(str(copy), pattern.replace("**/", "*")) if deep else copy.match(pattern)
            for copy in copies
        )
    return layout.folder is not None and target.is_relative_to(layout.folder.resolve())


def _pointing_back(source: Source, copy_folder: Path) -> Callable[[str], str]:
    if source.image_root is None:  # images that were never found keep their names, for --images
        return lambda name: name
    way = Path(os.path.relpath(source.image_root.resolve(), copy_folder.resolve())).as_posix()
    return lambda name: f"{way}/{name}" if way != "." and is_relative(name) else name


def _copying(source: Source, copy_folder: Path, point_back: Callable[[str], str]) -> Callable[[str], str]:
    def relocate(name: str) -> str:
        if source.image_root is None or not is_relative(name):
            return name
        copy = image_path(copy_folder, name)
        if ".." in copy.parts[len(copy_folder.parts) :] or not copy.is_relative_to(copy_folder):
            return point_back(name)
        if is_file(original := image_path(source.image_root, name)) and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy)
        return name

    return relocate
