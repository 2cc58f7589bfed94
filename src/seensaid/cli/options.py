"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Argument, Option

Data = Annotated[str, Argument(help="A dataset: a file, a folder, a glob or a brace range.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:1 or mps.")]
Cache = Annotated[
    Path | None, Option(help="The folder for cached features. [default: the user's cache folder]")
]
Seed = Annotated[int, Option(min=0, help="The seed of every random choice.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output of seensaid.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Backbone = Annotated[
    str, Option(help="The model that encodes images and text: a Hugging Face name or a folder.")
]
Grid = Annotated[int, Option(help="Cells along each side of the feature grid.")]
TuneTrunk = Annotated[bool, Option("--tune-trunk", help="Train the backbone too. Slow without a GPU.")]
Detector = Annotated[str, Option(help="For dlct: a DETR model's name or folder.")]
Precision = Annotated[
    str,
    Option(help="The number format of the backbone: auto, int8-static, int8, float16, bfloat16 or float32."),
]
Objects = Annotated[
    Path | None, Option(help="The images' true objects: a COCO instances file, or JSON Lines.")
]
Engine = Annotated[str, Option(help="local, or ray to spread the shards over a cluster.")]
RayAddress = Annotated[
    str | None, Option(help="The Ray cluster to use. [default: a new one on this machine]")
]


class Reading(TypedDict, total=False):
    """The flags of every command that reads a dataset."""

    images: Annotated[
        str | None, Option(metavar="PATH", help="The folder of the images, if they are not beside the data.")
    ]
    split: Annotated[str | None, Option(help="The split to read, in a dataset that has several.")]
    image_column: Annotated[str | None, Option(help="The column of the images, when it has an unusual name.")]
    caption_column: Annotated[
        str | None, Option(help="The column of the captions, when it has an unusual name.")
    ]
    encoding: Annotated[
        str | None, Option(help="The encoding of text that is not UTF-8, such as cp1252. [default: detected]")
    ]
    config: Annotated[str | None, Option(help="The config to read, if a Hugging Face dataset has several.")]
