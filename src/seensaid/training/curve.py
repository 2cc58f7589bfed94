"""The learning curve that is saved with a model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from seensaid.base.files import atomic
from seensaid.training.task import Epoch


def plot_curve(history: Sequence[Epoch], validation_name: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    series = {"training loss": [epoch.loss for epoch in history]}
    if scores := [epoch.validation for epoch in history if epoch.validation is not None]:
        series[f"validation {validation_name}"] = scores
    figure = Figure(figsize=(4.5 * len(series), 3.2), layout="constrained")
    panels = figure.subplots(1, len(series), squeeze=False)[0]
    for panel, (name, values) in zip(panels, series.items(), strict=True):
        panel.plot(range(1, len(values) + 1), values, marker="o")
        panel.set(xlabel="epoch", title=name)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.grid(alpha=0.3)
    if scores:
        kept = len(scores) - scores[::-1].index(max(scores))
        panels[1].plot(kept, max(scores), "*", markersize=15, label=f"kept: {max(scores):.3f}")
        panels[1].legend()
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=120)
