"""`seensaid corrupt`."""

from typing import Annotated, Unpack

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.base.signatures import with_keywords
from seensaid.cli import options


@with_keywords(options.Reading)
def corrupt(
    data: options.Data,
    out: Annotated[str, Option(metavar="PATH", help="The noisy copy, in the format of DATA.")],
    noise: Annotated[str, Option(help="uniform, foreign, asymmetric, lookalike, word or omit.")],
    ratio: Annotated[float, Option(help="The share of pairs to change, from 0 to 1.")],
    objects: options.Objects = None,
    backbone: options.Backbone = defaults.BACKBONE,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    **reading: Unpack[options.Reading],
) -> None:
    """Write a copy with planted errors, and a list of them."""
    result = seensaid.corrupt(
        data,
        out,
        noise=noise,
        ratio=ratio,
        objects=objects,
        backbone=backbone,
        precision=precision,
        device=device,
        cache=cache,
        seed=seed,
        overwrite=overwrite,
        **reading,
    )
    print("Changed {changed:,} of {pairs:,} pairs in {out}. The answers are in {answers}.".format_map(result))
