"""`seensaid audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.cli import options


def audit(
    data: options.Data,
    out: Annotated[Path, Option(help="A folder for findings.jsonl, summary.json and report.html.")],
    tagger: Annotated[Path | None, Option(help="A tagger trained on other images of this kind.")] = None,
    thorough: Annotated[bool, Option("--thorough", help="Give more words a second look.")] = False,
    pairs_only: Annotated[bool, Option("--pairs-only", help="Skip the words.")] = False,
    sample: Annotated[int | None, Option(help="Audit this many random pairs, to estimate the rest.")] = None,
    keep: Annotated[list[str] | None, Option(help="A word never to blame. May be repeated.")] = None,
    backbone: options.Backbone = defaults.BACKBONE,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    images: options.Images = None,
    split: options.Split = None,
    image_column: options.ImageColumn = None,
    caption_column: options.CaptionColumn = None,
) -> None:
    """Find mismatched pairs, wrong words and what is left unsaid."""
    keep = keep or []
    result = seensaid.audit(**locals())
    print(result.verdict, *result.summary["notes"], sep="\n")
    print(f"Review the findings in {result.folder / 'report.html'}")
