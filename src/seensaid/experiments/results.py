"""An experiment's result, and the page that shows ours beside the paper's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from seensaid.base.files import atomic


@dataclass(frozen=True)
class Row:
    label: str
    ours: dict[str, float | None]
    """By column. Counts are integers, and the rest are fractions."""
    paper: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]


@dataclass(frozen=True, kw_only=True)
class Result:
    title: str
    claim: str
    """What the paper concludes from it."""
    tables: list[Table]
    notes: list[str] = field(default_factory=list)
    figure: str | None = None
    """A file in the output folder."""


def printed(columns: Sequence[str], percentages: str) -> dict[str, float]:
    """A row as the paper prints it, as fractions. A dash is a cell that the paper lacks."""
    cells = zip(columns, percentages.split(), strict=True) if percentages else ()
    return {column: round(float(cell) / 100, 4) for column, cell in cells if cell != "-"}


def cell_text(value: float | None, column: str) -> str:
    """A count, a percentage, or CIDEr on its own scale."""
    if value is None:
        return "–"
    if column.startswith("CIDEr"):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else f"{100 * value:.1f}"


def save_figure(figure: Figure, path: Path) -> str:
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=90)
    return path.name


def render_page(setup: dict[str, Any], results: dict[str, dict[str, Any]]) -> str:
    templates = Environment(
        loader=PackageLoader("seensaid.experiments", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["cell"] = cell_text
    return templates.get_template("results.html").render(setup=setup, results=results)
