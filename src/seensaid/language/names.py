"""The English names of languages, for messages."""

from __future__ import annotations

from collections.abc import Iterable

_MOST_LISTED = 8


def language_name(code: str) -> str:
    import iso639

    try:
        return iso639.Language.match(code).name.partition(" (")[0]
    except iso639.LanguageNotFoundError:
        return code


def listed_names(codes: Iterable[str]) -> str:
    """Such as "Polish, Thai and Welsh"."""
    names = [language_name(code) for code in codes]
    if len(names) > _MOST_LISTED + 1:
        names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED} other languages"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
