"""What the served page can ask for: pairs, images and decisions. It knows nothing of HTTP."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal, TypedDict

import msgspec
import numpy as np
import pyarrow as pa

from seensaid.base.errors import InputError
from seensaid.data import ImageFault
from seensaid.findings.decisions import DECISIONS_FILE
from seensaid.findings.folder import Audit
from seensaid.findings.issues import DUPLICATE
from seensaid.reviewing import search
from seensaid.reviewing.cards import Card, CardMaker
from seensaid.reviewing.command import clean_command
from seensaid.reviewing.counts import Assessment
from seensaid.reviewing.duplicates import Group, groups_with_images, shown_ids
from seensaid.reviewing.index import WORK_FOLDER, Index
from seensaid.reviewing.locating import Located
from seensaid.reviewing.pictures import Picture, find_pairs, original, thumbnails
from seensaid.reviewing.rendering import PAGE_SIZE, PageData, dataset_name, render_page, sampled
from seensaid.reviewing.saving import SavedReview
from seensaid.reviewing.tabs import ALL, SAMPLE

_MAX_SEARCH_CHARACTERS = 500


class Query(msgspec.Struct, kw_only=True):
    tab: str = ALL
    search: Annotated[str, msgspec.Meta(max_length=_MAX_SEARCH_CHARACTERS)] = ""
    status: Literal["", "undecided", "keep", "drop"] = ""
    facet: str = ""
    start: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0
    """A place in the tab's whole order, which stays put when decisions take pairs out of the filter."""
    skip: int = 0
    """How many of the filter's pairs to move on from there, or back."""


class Results(TypedDict):
    cards: list[Card]
    groups: dict[str, Group]
    """Of the duplicates among them, by `duplicate_of`."""
    total: int
    before: int
    """How many of the filter's pairs come before these."""
    start: int
    end: int
    """The `start` of this page and of the next."""


class Session:
    def __init__(self, audit: Audit, located: Located, decisions: Path) -> None:
        self._audit = audit  # a temporary folder lasts as long as its audit
        summary, self._dataset = audit.summary, located.dataset
        self.saved = SavedReview(
            decisions, dataset_name(summary), audit.local_folder / WORK_FOLDER / "save.lock"
        )
        self.index = index = Index.open(audit)
        if not decisions.exists() and decisions != (audit.local_folder / DECISIONS_FILE).resolve():
            self.saved.change([])  # clean would not look for it, so the command names it from the start
        self._reading = Lock()  # a format need not be safe to read from several threads
        self._maker = CardMaker(
            issue_types=audit.issue_types,
            bins=len(summary["match_histogram"]),
            is_tag_list=self._dataset.is_tag_list,
        )
        data = PageData(
            totals=index.totals,
            sample=sampled(index.findings(index.orders.get(SAMPLE, ()))),
            command=clean_command(located.source, audit.folder, decisions),
            identity=hashlib.sha256(
                ascii((decisions, dataset_name(summary)["fingerprint"])).encode()
            ).hexdigest(),
        )
        self.page = render_page(summary, index.tabs, data)

    def find(self, query: Query) -> Results:
        order, places = self._admitted(query)
        if query.tab == DUPLICATE:
            places = places[self.index.first_of_each_group(order[places])]
        before = max(int(places.searchsorted(query.start)) + query.skip, 0)
        if before >= len(places):
            before = max(len(places) - PAGE_SIZE, 0)
        shown = places[before : before + PAGE_SIZE]
        findings = self.index.findings(order[shown])
        groups = self.index.groups({named for each in findings if (named := each.get("duplicate_of"))})
        ids = {each["id"] for each in findings}.union(*map(shown_ids, groups.values()))
        pairs = find_pairs(self._dataset, ids)
        if strangers := [each["id"] for each in findings if each["id"] not in pairs]:
            raise InputError(f"{self._dataset.label} has no pair {strangers[0]!r}. Run audit again.")
        start, end = (int(shown[0]), int(shown[-1]) + 1) if len(shown) else (0, 0)
        cards = [self._maker.card(finding, pairs) for finding in findings]
        return Results(
            cards=cards,
            groups=groups_with_images(groups, pairs),
            total=len(places),
            before=before,
            start=start,
            end=end,
        )

    def find_all(self, query: Query) -> list[tuple[str, Assessment]]:
        """Every pair of the filter, whatever its page."""
        order, places = self._admitted(query)
        mask = np.zeros(len(self.index), bool)
        mask[order[places]] = True
        return self.index.assessments(mask)

    def thumbnails(self, pictures: Sequence[tuple[int, bool]]) -> dict[int, Picture]:
        """Each picture's number comes with whether it is shown large."""
        indices = sorted({picture for picture, _ in pictures if 0 <= picture < self._dataset.image_count})
        large = ((index, True) in pictures for index in indices)
        with self._reading:
            made = thumbnails(self._dataset.read_images(indices), large, compact=False)
        return dict(zip(indices, made, strict=True))

    def image(self, picture: int) -> tuple[bytes, str]:
        """Images are asked for by number, so that no request names a file."""
        if not 0 <= picture < self._dataset.image_count:
            raise ImageFault.missing("the dataset has no such image")
        with self._reading:
            [data] = self._dataset.read_images([picture])
            if isinstance(data, ImageFault):
                raise data
            return original(data)

    def _admitted(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """The tab's rows in order, and the places among them that pass the filters."""
        if (order := self.index.orders.get(query.tab)) is None:
            raise InputError(f"This audit has no tab {query.tab!r}.")
        admitted = np.ones(len(self.index), bool)
        for mask in self._masks(query):
            admitted &= mask
        return order, np.flatnonzero(admitted[order])

    def _masks(self, query: Query) -> Iterator[np.ndarray]:
        entries = self.saved.state().entries
        if query.facet:
            yield self.index.with_facet(query.facet)
        if query.status == "undecided":
            yield ~self.index.with_ids(entries)
        elif query.status:
            yield self.index.with_ids(
                [each["id"] for each in entries.values() if each["action"] == query.status]
            )
        if terms := search.terms(query.search):
            edited = [each for each in entries.values() if "caption" in each]
            captions = pa.chunked_array(
                [[search.searchable(each["caption"]) for each in edited]], pa.large_string()
            )
            for term in terms:
                ids = [edited[number]["id"] for number in np.flatnonzero(search.contains(captions, term))]
                yield self.index.with_term(term) | self.index.with_ids(ids)
