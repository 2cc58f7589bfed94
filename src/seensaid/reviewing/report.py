"""The report: one HTML file that holds its own images, style and script."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps

from seensaid.base.storage import AnyPath
from seensaid.data import Dataset, ImageFault
from seensaid.findings.issues import issue_types
from seensaid.findings.record import Finding
from seensaid.reviewing.cards import Card, CardMaker, trimmed
from seensaid.reviewing.command import clean_command
from seensaid.reviewing.duplicates import Group, groups_with_images
from seensaid.reviewing.pictures import PairWithImage, Picture, find_pairs, is_long, thumbnails
from seensaid.reviewing.rendering import PageData, render_page, sampled
from seensaid.reviewing.shortlist import Shortlist
from seensaid.reviewing.tabs import SAMPLE, Ranking, ranks

MAX_BYTES = 22_000_000

_BYTES_IN_ORDERS = 64  # for each card: its number in the list of each tab that it is in


class _Inputs(NamedTuple):
    findings: Iterable[Finding]
    """Of the chosen pairs, in the shortlist's order."""
    pairs: Mapping[str, PairWithImage]
    pictures: Mapping[int, Picture]
    is_tag_list: bool
    images: Path | None = None
    """Their folder, where `clean` would not find it by itself."""


def render_report(
    summary: Mapping[str, Any],
    dataset: Dataset,
    shortlist: Shortlist,
    lines: IO[bytes],
    folder: AnyPath = Path(),
) -> bytes:
    """Show as many of the shortlist's pairs as fit. `lines` is the findings file, in the audit's `folder`."""

    def findings() -> Iterator[Finding]:
        for place in shortlist.chosen():
            lines.seek(place.offset)
            yield json.loads(lines.readline())

    pairs = find_pairs(dataset, shortlist.wanted_ids())
    indices = sorted({pair["picture"] for pair in pairs.values()})
    made = thumbnails(dataset.read_images(indices), _are_large(indices, pairs))
    pictures = dict(zip(indices, made, strict=True))
    inputs = _Inputs(findings(), pairs, pictures, dataset.is_tag_list, _images_in_working_folder(dataset))
    return _render(summary, shortlist, folder, inputs)


def report_from(
    summary: Mapping[str, Any],
    shortlist: Shortlist,
    findings: Iterable[Finding],
    read_images: Callable[[Sequence[Finding]], Iterable[bytes | ImageFault]],
    *,
    folder: AnyPath,
    is_tag_list: bool = False,
) -> bytes:
    """The same report with no dataset in memory. `findings` must include `shortlist.wanted_ids()`.

    `read_images` is called once, with one finding for each image, and yields the images in that order.
    """
    wanted = shortlist.wanted_ids()
    found = {finding["id"]: trimmed(finding) for finding in findings if finding["id"] in wanted}
    by_image = {finding["image"]: finding for finding in found.values()}
    numbers = {image: number for number, image in enumerate(by_image)}
    pairs = {
        pair_id: PairWithImage(
            id=pair_id, image=each["image"], caption=each["caption"], picture=numbers[each["image"]]
        )
        for pair_id, each in found.items()
    }
    images = read_images(list(by_image.values()))
    pictures = dict(enumerate(thumbnails(images, _are_large(numbers.values(), pairs))))
    chosen = [found[place.id] for place in shortlist.chosen()]
    return _render(summary, shortlist, folder, _Inputs(chosen, pairs, pictures, is_tag_list))


def _are_large(pictures: Iterable[int], pairs: Mapping[str, PairWithImage]) -> list[bool]:
    large = {pair["picture"] for pair in pairs.values() if is_long(pair["caption"])}
    return [picture in large for picture in pictures]


def _images_in_working_folder(dataset: Dataset) -> Path | None:
    """The command may be pasted in another folder."""
    source, here = dataset.layout.sources[0], Path.cwd()
    return here if source.image_root == here and source.path.absolute().parent != here else None


def _render(summary: Mapping[str, Any], shortlist: Shortlist, folder: AnyPath, inputs: _Inputs) -> bytes:
    types = issue_types(summary)
    tabs = shortlist.counts.tabs(types)
    source = summary["dataset"].get("source") or {"path": summary["dataset"]["label"]}
    if inputs.images:
        source = {**source, "images": inputs.images}
    data = PageData(
        totals=shortlist.counts.totals(types),
        sample=[],
        command=clean_command(source, folder, None),
        embedded={"cards": [], "groups": {}, "pictures": {}, "orders": {tab.name: [] for tab in tabs}},
    )
    maker = CardMaker(issue_types=types, bins=len(summary["match_histogram"]), is_tag_list=inputs.is_tag_list)
    groups = groups_with_images(shortlist.groups, inputs.pairs)
    fitting = dict(_fitting(inputs, groups, maker, room=MAX_BYTES - len(render_page(summary, tabs, data))))

    shown = [fitting[place.id] for place in sorted(shortlist.chosen()) if place.id in fitting]
    ranking = Ranking()
    for finding, card in shown:
        ranking.add(ranks(finding))
        data["embedded"]["cards"].append(card)
        data["embedded"]["groups"] |= (group := _group_of(card, groups))
        data["embedded"]["pictures"] |= {n: inputs.pictures[n] for n in _pictures_on(card, group)}
    orders = {name: order.tolist() for name, order in ranking.orders(tabs).items()}
    # Past its first absent pair, the sample would hold only pairs that were chosen for being the worst.
    unbroken = list(takewhile(lambda place: place.id in fitting, shortlist.sampled()))
    orders[SAMPLE] = orders[SAMPLE][: len(unbroken)]
    data["embedded"]["orders"] = orders
    data["sample"] = sampled(fitting[place.id][0] for place in unbroken)
    return render_page(summary, tabs, data)


def _fitting(
    inputs: _Inputs, groups: Mapping[str, Group], maker: CardMaker, room: int
) -> Iterator[tuple[str, tuple[Finding, Card]]]:
    """The first of the chosen pairs, by id, until they fill the room."""
    counted: set[int] = set()
    groups = dict(groups)
    for finding in map(trimmed, inputs.findings):
        card = maker.card(finding, inputs.pairs)
        group = {original: groups.pop(original) for original in _group_of(card, groups)}
        pictures = {number: inputs.pictures[number] for number in _pictures_on(card, group) - counted}
        counted |= pictures.keys()
        room -= len(htmlsafe_json_dumps([card, group, pictures, sampled([finding])])) + _BYTES_IN_ORDERS
        if room < 0:
            return
        yield finding["id"], (finding, card)


def _group_of(card: Card, groups: Mapping[str, Group]) -> dict[str, Group]:
    """One group, or none."""
    original = card["duplicate_of"]
    return {original["id"]: groups[original["id"]]} if original and original["id"] in groups else {}


def _pictures_on(card: Card, groups: Mapping[str, Group]) -> set[int]:
    copies = (copy for group in groups.values() for copy in group["copies"])
    return {pair["picture"] for pair in (card, card["duplicate_of"], *copies) if pair}
