"""The `score` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

import seensaid
from seensaid.base.signatures import with_keywords
from seensaid.cli import options
from seensaid.cli.output import print_json

if TYPE_CHECKING:
    from seensaid.metrics.results import ScoreName, Scores

_LABELS: dict["ScoreName", str] = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr-D",
    "meteor": "METEOR",
    "spice": "SPICE",
}


@with_keywords(options.Reading)
def score(
    candidates: Annotated[Path, Argument(help="COCO results JSON, or the lines that `caption` prints.")],
    references: options.Data,
    meteor: Annotated[bool, Option("--meteor", help="Add METEOR 1.5. Needs Java.")] = False,
    spice: Annotated[bool, Option("--spice", help="Add SPICE. Needs Java 8 and CoreNLP's models.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% bootstrap intervals.")] = False,
    baseline: Annotated[Path | None, Option(help="Another system's candidates, for a paired test.")] = None,
    per_image: Annotated[bool, Option("--per-image", help="Add each image's scores.")] = False,
    resamples: Annotated[int, Option(help="Random draws for --intervals and --baseline.")] = 1000,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
    **reading: Unpack[options.Reading],
) -> None:
    """Score captions against references with BLEU, ROUGE-L and CIDEr-D."""
    result = seensaid.score(
        candidates,
        references,
        meteor=meteor,
        spice=spice,
        intervals=intervals,
        baseline=baseline,
        per_image=per_image,
        resamples=resamples,
        seed=seed,
        **reading,
    )
    (print_json if as_json else print_scores)(result)


def print_scores(result: "Scores") -> None:
    """Print the scores times 100, as papers do, and then the signature."""
    names = [name for name in _LABELS if name in result]
    if "per_image" in result:
        computed = [name for name in names if result[name] is not None]
        print("id", *(_LABELS[name] for name in computed), sep="\t")
        for row in result["per_image"]:
            print(row["id"], *(f"{100 * (row[name] or 0):.2f}" for name in computed), sep="\t")
        print()
    for name in names:
        print(f"{_LABELS[name]:8} {_describe(name, result)}")
    print(result["signature"])


def _describe(name: "ScoreName", result: "Scores") -> str:
    if (value := result[name]) is None:
        return f"not computed: {result['not_computed'][name]}"
    text = f"{100 * value:6.2f}"
    if "intervals" in result:
        text += f"  {_range(result['intervals'][name])}"
    if "baseline" in result:
        gap = result["baseline"][name]
        text += f"  baseline {100 * gap['score']:6.2f}  difference {100 * gap['difference']:+6.2f}"
        text += f"  {_range(gap['interval'])}  p = {gap['p_value']:.3g}"
    return text


def _range(ends: list[float]) -> str:
    return f"[{100 * ends[0]:6.2f}, {100 * ends[1]:6.2f}]"
