"""`compare`: which audited dataset has fewer errors."""

from __future__ import annotations

from collections.abc import Sequence

from seensaid.base.errors import InputError
from seensaid.base.files import Location, atomic, record_output, refuse_existing
from seensaid.base.storage import as_path
from seensaid.comparing.comparison import Comparison, compare_audits
from seensaid.findings.folder import Audit

_PLOT_TYPES = (".png", ".svg", ".pdf")
_MOST_AUDITS = 20


def compare(
    *audits: Location | Audit | list[Location | Audit],
    plot: Location | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Compare the share of false claims in two or more audits, in all and by kind.

    Give the audits' folders or `Audit` objects, one by one or as a list. The result has a `verdict` in words,
    each audit's `rates`, and the `differences` of each two, with 95% intervals. They are paired on the images
    that the audits share. `plot` names a PNG, SVG or PDF file to draw them in.
    """
    given = [each for group in audits for each in (group if isinstance(group, list) else [group])]
    if not 2 <= len(given) <= _MOST_AUDITS:
        raise InputError(f"compare takes from 2 to {_MOST_AUDITS} audits' folders, and got {len(given)}.")
    path = None if plot is None else as_path(plot)
    if path is not None:
        if path.suffix.lower() not in _PLOT_TYPES:
            raise InputError(f"--plot {path} must end in {' or '.join(_PLOT_TYPES)}.")
        refuse_existing(path, overwrite)
    opened = list(map(Audit.open, given))
    comparison = compare_audits(dict(zip(_names(opened), opened, strict=True)))
    if path is not None:
        from seensaid.comparing.plot import draw

        with atomic(path) as scratch:
            draw(comparison, scratch, path.suffix[1:].lower())
            record_output(scratch, path)
    return comparison


def _names(audits: Sequence[Audit]) -> list[str]:
    """The shortest kind of name that tells them apart."""
    short = [each.summary["dataset"]["label"] if each.is_temporary else each.folder.name for each in audits]
    in_parent = [f"{each.folder.parent.name}/{name}" for each, name in zip(audits, short, strict=True)]
    for names in (short, short if any(each.is_temporary for each in audits) else in_parent):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(short, 1)]
