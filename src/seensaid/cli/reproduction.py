"""`seensaid reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seensaid
from seensaid.base import defaults
from seensaid.cli import options


def reproduce(
    experiment: Annotated[
        str,
        Argument(
            help="misra or nic for all of a paper, or one of: misra-table1 to 5, misra-figure4 to 6, "
            "misra-gain, misra-tuning, nic-table1 to 3, nic-figure4 and 5, nic-gain, nic-readings, "
            "cleaning, cleaning-real, fine-tuning."
        ),
    ],
    data: Annotated[
        Path,
        Option(
            help="A COCO download, dataset_coco.json, or a folder with captions_train.json and "
            "captions_test.json."
        ),
    ],
    out: Annotated[Path, Option(help="The folder for models and results. Repeat the command to resume.")],
    tags: Annotated[Path | None, Option(help="For misra-table4: a folder with tags_train.jsonl.")] = None,
    noisy: Annotated[
        Path | None, Option(help="For nic-table2, nic-table3 and cleaning-real: a noisy dataset.")
    ] = None,
    backbone: options.Backbone = defaults.BACKBONE,
    weak_backbone: Annotated[
        str, Option(help="For misra: the smaller backbone, in place of AlexNet.")
    ] = defaults.WEAK_BACKBONE,
    detector: options.Detector = defaults.DETECTOR,
    from_: Annotated[
        str, Option("--from", metavar="NAME", help="For fine-tuning: the pretrained model.")
    ] = defaults.TUNED_MODEL,
    grid: options.Grid = defaults.GRID,
    tune_trunk: options.TuneTrunk = False,
    epochs: Annotated[int | None, Option(help="Passes over the data, for every model.")] = None,
    learning_rate: Annotated[float | None, Option(help="For nic and fine-tuning: the highest rate.")] = None,
    size: Annotated[str, Option(help="The captioners' size: tiny, small or paper.")] = "small",
    scale: Annotated[
        str, Option(help="How many images: reduced, full, or auto (full on a GPU). misra ignores it.")
    ] = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    seeds: Annotated[int, Option(help="How many runs to average. Misra's tables use one.")] = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Rebuild the tables and figures of Misra et al. or Fu et al."""
    seensaid.reproduce(
        experiment,
        data,
        out,
        tags=tags,
        noisy=noisy,
        backbone=backbone,
        weak_backbone=weak_backbone,
        detector=detector,
        from_=from_,
        grid=grid,
        tune_trunk=tune_trunk,
        epochs=epochs,
        learning_rate=learning_rate,
        size=size,
        scale=scale,
        device=device,
        cache=cache,
        seed=seed,
        seeds=seeds,
        overwrite=overwrite,
    )
    print(out / "index.html")
