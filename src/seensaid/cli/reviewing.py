"""`seensaid review`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

import seensaid
from seensaid.base.signatures import with_keywords
from seensaid.cli import options


@with_keywords(options.Reading)
def review(
    findings: Annotated[str, Argument(metavar="DIR", help="The folder that audit wrote.")],
    port: Annotated[int | None, Option(help="0 takes any free port. [default: 8733, if it is free]")] = None,
    decisions: Annotated[
        Path | None, Option(help="The file to save decisions in. [default: DIR/decisions.json]")
    ] = None,
    data: Annotated[str | None, Option(help="The audited dataset, if it has moved.")] = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Keep, drop and edit pairs in a browser. clean applies your decisions."""
    served = seensaid.review(
        findings,
        port=port,
        decisions=decisions,
        data=data,
        **reading,
    )
    print(f"Review the findings at {served.url}")
    print(f"Decisions are saved in {served.decisions}. Press Ctrl-C to stop.", flush=True)
    served.wait()
