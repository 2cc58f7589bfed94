"""The other files that a record names, such as masks and edge maps, in any column, list or object."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from seensaid.base.storage import AnyPath, Url
from seensaid.data.formats.cells import Record, packed_like, unpacked
from seensaid.data.image_files import folders_in, is_folder, is_url, joined, stored_name
from seensaid.data.limits import MAX_PATH_DEPTH

Visit = Callable[[AnyPath, str], str]
"""Takes a folder and a name that leads from it to a file, and gives the name to put in its place."""

_PATH_LIKE = re.compile(r"[^\n]{1,1000}\.\w{1,12}|[^\n]{0,1000}[/\\][^\s]{0,255}")
_SEARCHES_PER_COLUMN = 20


class LinkedFiles:
    """A text counts as a path only if it leads to a file, so no other cell is ever rewritten."""

    def __init__(self, table_folder: AnyPath, image_root: AnyPath | None) -> None:
        self._table_folder = table_folder
        self._image_root = image_root
        self._roots: dict[str, AnyPath] = {}
        self._searches: Counter[str] = Counter()

    def visited(
        self, record: Record, visit: Visit, skip: Collection[str | None], images: Collection[str]
    ) -> Record:
        """`record` with every path outside the columns `skip` visited. `images` are its images' names."""

        def walk(value: Any, column: str, depth: int = 0) -> Any:
            if depth > MAX_PATH_DEPTH:
                return value
            if isinstance(value, str):
                if (inner := unpacked(value)) is not value:
                    return packed_like(value, walk(inner, column, depth + 1))
                name = value.strip()
                root = self._root_of(name, column, name in images) if _PATH_LIKE.fullmatch(name) else None
                return value if root is None else visit(root, name)
            if isinstance(value, dict) and not value.get("bytes"):
                return {key: walk(item, f"{column}.{key}", depth + 1) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(walk(item, column, depth + 1) for item in value)
            return value

        return {key: value if key in skip else walk(value, key) for key, value in record.items()}

    def _root_of(self, name: str, column: str, names_the_image: bool) -> AnyPath | None:
        if is_url(name) or not name.strip("./\\"):
            return None
        known = self._roots.get(column)
        may_search = self._searches[column] < _SEARCHES_PER_COLUMN
        if isinstance(self._table_folder, Url) and (known or not may_search):
            return known  # each look is a request, so a column's first cells decide for it
        # A cell that repeats the image's name may mean a mask of that name in another folder.
        usual = (known, self._table_folder, None if names_the_image else self._image_root)
        root = next((root for root in dict.fromkeys(usual) if root and _leads_somewhere(root, name)), None)
        if root is None and may_search and not names_the_image:
            self._searches[column] += 1
            found = [folder for folder in folders_in(self._table_folder) if stored_name(folder, name)]
            root = found[0] if len(found) == 1 else None
        if root is not None:
            self._roots[column] = root
        return root


def _leads_somewhere(root: AnyPath, name: str) -> bool:
    path = joined(root, name)
    return stored_name(root, name) is not None or ("/" in name and is_folder(path))
