"""`seensaid inspect`."""

from itertools import islice
from typing import Annotated, Unpack

from typer import Option

import seensaid
from seensaid.base.progress import log
from seensaid.base.signatures import with_keywords
from seensaid.cli import options
from seensaid.cli.output import print_json, print_json_lines, print_line

_PAIRS_SHOWN = 3


@with_keywords(options.Reading)
def inspect(
    data: options.Data,
    rows: Annotated[bool, Option("--rows", help="Print every pair as a line of JSON.")] = False,
    as_json: options.AsJson = False,
    **reading: Unpack[options.Reading],
) -> None:
    """Show how a dataset is read. Loads no model."""
    result = seensaid.inspect(data, **reading)
    summary = result.summary()
    if rows:
        for line in (*summary["notes"], *result.obstacles):
            log.info("%s", line)
        print_json_lines(result.rows())
    elif as_json:
        print_json(summary)
    else:
        counts = "{pairs:,} pairs, {images:,} images, {empty_captions:,} empty captions"
        print_line(f"{{data}} ({{format}}): {counts}".format_map(summary))
        for note in summary["notes"]:
            print_line(f"  {note}")
        print("First pairs:")
        for row in islice(result.rows(), _PAIRS_SHOWN):
            print_line(f"  {row['image']}  {row['caption'][:200]!r}")
        for obstacle in result.obstacles:
            print_line(f"Before an audit or training: {obstacle}")
