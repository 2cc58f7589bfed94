"""What a file's name says about the image that it belongs to."""

from __future__ import annotations

import re

_SEPARATOR = re.compile(r"[._-]")


def owner_stems(name: str) -> list[str]:
    """The stems of the images that a file of this name may belong to, longest first.

    `a_0512x0512.npz` gives `a_0512x0512` and `a`.
    """
    start = name.rfind("/") + 2
    return [name[: cut.start()] for cut in _SEPARATOR.finditer(name, start)][::-1]
