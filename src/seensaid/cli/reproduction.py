"""`seensaid reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seensaid
from seensaid.base import defaults
from seensaid.cli import options


def reproduce(
    experiment: Annotated[
        str, Argument(help="misra-table1 to 5, misra-figure4 to 6, misra for all of those, or misra-tuning.")
    ],
    data: Annotated[
        Path, Option(help="A folder with captions_train.json and its fellows, or a COCO download.")
    ],
    out: Annotated[Path, Option(help="The folder for models and results. Repeat the command to resume.")],
    tags: Annotated[Path | None, Option(help="For Table 4: a folder with tags_train.jsonl.")] = None,
    backbone: options.Backbone = defaults.BACKBONE,
    weak_backbone: Annotated[str, Option(help="The paper's weaker network.")] = defaults.WEAK_BACKBONE,
    grid: options.Grid = defaults.GRID,
    tune_trunk: options.TuneTrunk = False,
    epochs: Annotated[int | None, Option(help="Passes over the data, for every model.")] = None,
    size: Annotated[str, Option(help="Of the captioners: tiny, small or paper.")] = "small",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Rebuild a paper's tables and figures, and print the path of the page that shows them."""
    seensaid.reproduce(**locals())
    print(out / "index.html")
