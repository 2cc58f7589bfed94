"""Pairs that `clean` leaves alone, because their findings say nothing against the data."""

from __future__ import annotations

from collections.abc import Mapping

from seensaid.base.progress import log
from seensaid.cleaning.changes import Change
from seensaid.data import Dataset
from seensaid.data.images import missing_decoder

_ABOUT_THE_CAPTION = {
    *("mismatched", "empty_caption", "low_match", "low_rank"),
    *("wrong_word", "false_sentence", "unsaid", "boilerplate"),
}


def without_exempt(dataset: Dataset, changes: Mapping[int, Change]) -> dict[int, Change]:
    """A reviewer's decision, and any other reason, still counts."""
    by_folder = dataset.captioned_by_folder()
    in_kohya = {
        position
        for position, change in changes.items()
        if by_folder[position] and _ABOUT_THE_CAPTION.issuperset(change.reason.split(","))
    }
    undecoded = {
        position
        for position, change in changes.items()
        if change.reason == "unreadable_image" and missing_decoder(change.image)
    }
    if in_kohya:
        log.warning("Keeping %d images with no caption file: kohya uses their folder's name.", len(in_kohya))
    if undecoded:
        log.warning("Keeping %d images unchecked: their format's decoder is not installed.", len(undecoded))
    exempt = in_kohya | undecoded
    return {position: change for position, change in changes.items() if position not in exempt}
