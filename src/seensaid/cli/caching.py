"""`seensaid cache`."""

from typing import Annotated

from typer import Option

import seensaid
from seensaid.cli import options


def cache(
    clear: Annotated[bool, Option("--clear", help="Remove the cached features.")] = False,
    cache: options.Cache = None,
) -> None:
    """List or clear the feature cache."""
    entries = seensaid.cache(clear=clear, cache=cache)
    for entry in entries:
        print(f"{entry['bytes'] / 1e6:10,.1f} MB  {entry['path']}")
    total = sum(entry["bytes"] for entry in entries) / 1e6
    print(f"{total:10,.1f} MB  {'removed' if clear else 'in all'}")
