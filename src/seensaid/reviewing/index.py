"""An index of all findings, built once and mapped into memory, so that any page of them is quick to find."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from seensaid.base.errors import InputError
from seensaid.base.files import atomic, read_json, write_json
from seensaid.base.progress import progress
from seensaid.findings.folder import Audit
from seensaid.findings.record import Finding
from seensaid.reviewing import search
from seensaid.reviewing.cards import facets, trimmed
from seensaid.reviewing.counts import Assessment, Counts, Totals, assessment_of
from seensaid.reviewing.duplicates import Member, content_of, find_groups
from seensaid.reviewing.tabs import Ranking, Tab, ranks

VERSION = 3
"""An index of another version is built again."""
WORK_FOLDER = ".review"

_BATCH = 2048
_SCHEMA = pa.schema(
    {
        "id": pa.large_string(),
        "text": pa.large_string(),
        "facets": pa.large_string(),
        "finding": pa.large_binary(),
        "content": pa.large_string(),
        "duplicate_of": pa.large_string(),
        "flags": pa.list_(pa.string()),
        "match": pa.float64(),
    }
)


class Index:
    """Rows are numbered in the order of `Audit.findings()`. A mask has one boolean for each row."""

    def __init__(self, folder: Path) -> None:
        about = read_json(folder / "index.json")
        self.key: str = about["key"]
        self.totals: Totals = about["totals"]
        self.tabs = [Tab(*fields) for fields in about["tabs"]]
        self.orders = {
            tab.name: np.load(folder / f"{number}.npy", mmap_mode="r") for number, tab in enumerate(self.tabs)
        }
        self._table = pa.ipc.open_file(pa.memory_map(str(folder / "pairs.arrow"))).read_all()
        # Paging through a search repeats it.
        self.with_term = lru_cache(16)(self._with_term)

    @classmethod
    def open(cls, audit: Audit) -> Index:
        """Build it first, if it is missing, damaged or older than the audit."""
        work, key = audit.local_folder / WORK_FOLDER, _key(audit)
        work.mkdir(exist_ok=True)
        with FileLock(work / "index.lock"):
            try:
                if (index := cls(work / "index")).key == key:
                    return index
            except (InputError, OSError, ValueError, LookupError, EOFError):
                pass
            with atomic(work / "index") as folder:
                _build(audit, folder, key)
            return cls(work / "index")

    def __len__(self) -> int:
        return len(self._table)

    def findings(self, rows: Iterable[int]) -> list[Finding]:
        column = self._table["finding"]
        return [json.loads(column[int(row)].as_py()) for row in rows]

    def assessments(self, mask: np.ndarray) -> list[tuple[str, Assessment]]:
        rows = self._table.select(["id", *Assessment.__annotations__]).filter(mask)
        return [(row.pop("id"), row) for row in rows.to_pylist()]

    def groups(self, originals: Collection[str] | None = None) -> dict[str, list[Member]]:
        """The groups of duplicates whose members name these ids; by default, all."""
        named, content = self._table["duplicate_of"], self._table["content"]
        originals = set(named.unique().drop_null().to_pylist() if originals is None else originals)
        if not originals:
            return {}
        is_copy = pc.is_in(named, pa.array(list(originals), pa.large_string()))
        is_original = pc.is_in(content, content.filter(self.with_ids(originals)).combine_chunks())
        return find_groups(self.findings(np.flatnonzero(pc.or_(is_copy, is_original))), originals)

    def first_of_each_group(self, rows: np.ndarray) -> np.ndarray:
        """The places, among these rows of duplicates, of the first of each group."""
        named = self._table["duplicate_of"].take(rows).combine_chunks().dictionary_encode("encode")
        return np.sort(np.unique(named.indices.to_numpy(), return_index=True)[1])

    def with_ids(self, ids: Collection[str]) -> np.ndarray:
        if not ids:
            return np.zeros(len(self), bool)
        return np.asarray(pc.is_in(self._table["id"], pa.array(list(ids), pa.large_string())))

    def with_facet(self, facet: str) -> np.ndarray:
        return search.contains(self._table["facets"], _joined([facet]))

    def _with_term(self, term: str) -> np.ndarray:
        return search.contains(self._table["text"], term)


def _key(audit: Audit) -> str:
    files = sorted([*audit.local_folder.glob("findings.jsonl"), *audit.local_folder.glob("findings/*")])
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(ascii((VERSION, audit.summary, audit.issue_types, stamps)).encode()).hexdigest()


def _build(audit: Audit, folder: Path, key: str) -> None:
    folder.mkdir()
    types, bins = audit.issue_types, len(audit.summary["match_histogram"])
    counts, ranking = Counts(), Ranking()

    def row(finding: Finding) -> dict[str, object]:
        groups = ranks(finding)
        counts.add(groups, finding)
        ranking.add(groups)
        return {
            "id": finding["id"],
            "text": search.searchable(f"{finding['id']}\n{finding['image']}\n{finding['caption']}"),
            "facets": _joined(facets(finding, bins)),
            "finding": msgspec.json.encode(finding),
            "content": content_of(finding),
            "duplicate_of": finding.get("duplicate_of"),
            **assessment_of(finding),
        }

    rows = map(row, map(trimmed, audit.findings()))
    with (
        pa.ipc.new_file(str(folder / "pairs.arrow"), _SCHEMA) as file,
        progress("Indexing the findings", audit.summary["pairs"]) as advance,
    ):
        while batch := list(islice(rows, _BATCH)):
            file.write_batch(pa.RecordBatch.from_pylist(batch, _SCHEMA))
            advance(len(batch))
    tabs = counts.tabs(types)
    orders = ranking.orders(tabs)
    for number, tab in enumerate(tabs):
        np.save(folder / f"{number}.npy", orders[tab.name])
    write_json(folder / "index.json", {"key": key, "totals": counts.totals(types), "tabs": tabs})


def _joined(names: Sequence[str]) -> str:
    return "\n" + "\n".join(names) + "\n"
