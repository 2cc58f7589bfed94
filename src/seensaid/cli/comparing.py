"""The `compare` command."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import seensaid
from seensaid.base.messages import redacted
from seensaid.cli import options
from seensaid.cli.output import print_json, print_line

if TYPE_CHECKING:
    from seensaid.comparing.comparison import Comparison
    from seensaid.comparing.rates import Gap, Rate


def compare(
    audits: Annotated[list[str], Argument(metavar="AUDIT...", help="Two or more folders that audit wrote.")],
    plot: Annotated[
        str | None, Option(metavar="PATH", help="Draw the rates in this PNG, SVG or PDF file.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Compare the error rates of two or more audits."""
    result = seensaid.compare(*audits, plot=plot, overwrite=overwrite)
    if as_json:
        print_json(asdict(result))
        return
    _print_table(result)
    print("\nFalse claims in 100 that were checked, with 95% intervals. Mismatched is in 100 pairs.")
    print(result.verdict)
    if plot:
        print(redacted(f"Wrote {plot}"))


def _print_table(result: "Comparison") -> None:
    kinds, first = result.kinds, next(iter(result.rates))
    columns = [["", *kinds, "claims", "claims an image"]]
    for name, rates in result.rates.items():
        total = rates[kinds[0]]
        cells = [_rate(rates.get(kind)) for kind in kinds]
        columns.append([name, *cells, f"{total.count:,}", f"{total.count / total.images:.1f}"])
    for each in result.differences:
        if each.first == first:
            columns.append([f"{each.second} - {first}", *(_gap(each.by_kind.get(k)) for k in kinds), "", ""])
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        print_line("   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _rate(rate: "Rate | None") -> str:
    return "not checked" if rate is None else f"{100 * rate.rate:4.1f}{_range(rate.interval, '.1f')}"


def _gap(gap: "Gap | None") -> str:
    return "" if gap is None else f"{100 * gap.difference:+z.1f}{_range(gap.interval, '+z.1f')}"


def _range(interval: tuple[float, float] | None, style: str) -> str:
    return (
        " (too few)" if interval is None else f" [{100 * interval[0]:{style}}, {100 * interval[1]:{style}}]"
    )
