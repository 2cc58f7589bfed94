"""A picture of what the demo's models make of scenes that they never saw."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from seensaid.base.files import atomic

_ROWS, _COLUMNS = 2, 3


def plot_gallery(
    path: Path, images: list[Path], suns: list[dict[str, Any]], captions: dict[str, list[str]]
) -> None:
    figure = Figure(figsize=(4.6 * _COLUMNS, 4 * _ROWS), layout="constrained")
    for number, panel in enumerate(figure.subplots(_ROWS, _COLUMNS).flat):
        with Image.open(images[number]) as image:
            panel.imshow(image)
        panel.set(
            xticks=[], yticks=[], title="sun: seen {seen:.2f}, said {said:.2f}".format_map(suns[number])
        )
        lines = (f"{method:7}{texts[number]}" for method, texts in captions.items())
        panel.set_xlabel("\n".join(lines), family="monospace", fontsize=9, multialignment="left")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=100)
