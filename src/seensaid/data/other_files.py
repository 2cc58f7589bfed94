"""The files of a dataset's folder that belong to no pair. Each is copied, or named as left behind."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from posixpath import basename, dirname

from seensaid.base.progress import log
from seensaid.base.storage import AnyPath, for_each_request, is_within, relative_name
from seensaid.data.formats import saved_dataset
from seensaid.data.formats.companions import group_files
from seensaid.data.formats.compression import format_suffix
from seensaid.data.formats.dataset_card import CARD, Config, card_for_copy
from seensaid.data.formats.layout import Layout
from seensaid.data.formats.paths import list_folder, normalised
from seensaid.data.formats.registry import OPENERS
from seensaid.data.formats.side_cars import CAPTION_EXTENSIONS
from seensaid.data.formats.source import some_of
from seensaid.data.image_files import copy_if_file, is_file, is_image_name
from seensaid.data.trainer_settings import point_at_copy

_TABLES = OPENERS.keys() - CAPTION_EXTENSIONS
_SETTINGS = (".toml", ".yaml", ".yml")


def copy_other_files(
    folder: AnyPath, names: Sequence[str], copy: AnyPath, out: AnyPath, content: str, config: Config | None
) -> None:
    """A table would still list the dropped pairs, so it stays behind, as do audits and unlisted images.

    The others are written at `copy`, for use at `out`.
    """
    described = saved_dataset.descriptions_among(names)
    saved_dataset.write_descriptions(folder, described, copy, content)
    names = [name for name in names if name not in described]
    audits = tuple(f"{dirname(name)}/" for name in names if basename(name) == "summary.json")
    behind = {n for n in names if format_suffix(n) in _TABLES or is_image_name(n) or n.startswith(audits)}
    copied = [name for name in names if name not in behind]
    for_each_request(lambda name: copy_if_file(folder / name, copy / name), copied, folder, copy)
    if CARD in copied and is_file(folder / CARD):
        card = card_for_copy(
            folder / CARD, config.name if config else None, list_folder(copy) if config else ()
        )
        if card is not None:
            (copy / CARD).write_bytes(card)
    if behind:
        log.warning("Left behind in %s, as part of no pair: %s", folder, some_of(sorted(behind), limit=10))
    for name in copied:
        if name.lower().endswith(_SETTINGS) and is_file(folder / name):
            point_at_copy(folder, name, copy / name, out)


def copy_companions(layout: Layout, folder: AnyPath, copied: Collection[AnyPath], copy: AnyPath) -> list[str]:
    """For a folder whose tables list its images: copy what belongs to those `copied`, and give the rest."""
    if not layout.other_files:
        return []
    base = normalised(folder)

    def names_of(files: Collection[AnyPath]) -> set[str]:
        inside = (file for file in map(normalised, files) if is_within(file, base))
        return {relative_name(file, base) for file in inside}

    kept = names_of(copied)
    if not (rest := [name for name in layout.other_files if name not in kept]):
        return []
    listed = names_of([file for source in layout.sources for file in source.files()])
    rest = [name for name in rest if name not in listed]
    owners = {name for name in listed if is_image_name(name)}
    images = [*sorted(owners), *filter(is_image_name, rest)]
    grouping = group_files(images, [name for name in rest if not is_image_name(name)], owners, in_tar=False)
    following = {name for owner in kept for name in grouping.companions.get(owner, ())}
    for_each_request(lambda name: copy_if_file(folder / name, copy / name), following, folder, copy)
    owned = {name for owner in owners for name in grouping.companions.get(owner, ())}
    return [name for name in rest if name not in owned]
