"""The report: one HTML file that holds its own images, style and script."""

from __future__ import annotations

import json
from typing import Any, BinaryIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from seensaid.data import Dataset
from seensaid.findings.decisions import VERSION as DECISIONS_VERSION
from seensaid.findings.record import MISMATCH_BELOW
from seensaid.findings.summary import percent
from seensaid.reviewing.cards import make_card, read_pictures
from seensaid.reviewing.shortlist import GROUPS, Shortlist

MAX_BYTES = 22_000_000


def render_report(summary: dict[str, Any], dataset: Dataset, shortlist: Shortlist, lines: BinaryIO) -> bytes:
    """Show as many of the shortlist's pairs as fit. `lines` is the findings file."""
    data: dict[str, Any] = {
        "dataset": {key: summary["dataset"][key] for key in ("label", "fingerprint")},
        "decisionsVersion": DECISIONS_VERSION,
        "totals": {"all": summary["pairs"], **{group: shortlist.totals[group] for group in GROUPS}},
        "groups": GROUPS,
        "cards": [],
        "pictures": {},
    }
    room = MAX_BYTES - len(_render(summary, data))
    places = shortlist.chosen()
    pictures = read_pictures(dataset, (place.position for place in places))
    for position, offset in places:
        lines.seek(offset)
        index = int(dataset.image_index[position])
        card = make_card(json.loads(lines.readline()), index, dataset.is_tag_list)
        new_picture = {} if index in data["pictures"] else {index: pictures[index]}
        room -= len(htmlsafe_json_dumps([card, new_picture]))
        if room < 0:
            break
        data["cards"].append(card)
        data["pictures"] |= new_picture
    return _render(summary, data)


def _render(summary: dict[str, Any], data: dict[str, Any]) -> bytes:
    templates = Environment(
        loader=PackageLoader("seensaid.reviewing", "page"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters.update(percent=percent, thousands="{:,}".format)
    page = templates.get_template("report.html").render(summary=summary, data=data, cut=MISMATCH_BELOW)
    return page.encode(errors="replace")
