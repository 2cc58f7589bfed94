"""The commands that use a trained model: `tag`, `caption` and `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

import seensaid
from seensaid.base import defaults
from seensaid.base.signatures import with_keywords
from seensaid.cli import options
from seensaid.cli.output import print_json, print_json_lines
from seensaid.cli.scoring import print_scores

if TYPE_CHECKING:
    from seensaid.metrics.results import TaggerFigures

Model = Annotated[Path, Argument(help="A folder that `seensaid train` wrote.")]
ModelAndPictures = Annotated[
    list[str],
    Argument(
        metavar="[MODEL] IMAGES...",
        help="A folder that `seensaid train` wrote, if any. Then image files, a folder or any dataset.",
    ),
]
MovedBackbone = Annotated[str | None, Option(help="The model's backbone, if its folder has moved.")]
Beams = Annotated[int, Option(help="The width of a captioner's beam search; 1 is greedy.")]


@with_keywords(options.Reading)
def tag(
    data: ModelAndPictures,
    all_words: Annotated[bool, Option("--all-words", help="List every word, seen or not.")] = False,
    heat_map: Annotated[
        str | None, Option(metavar="WORD", help="Draw a heat map of this word on each image.")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder for the heat maps.")] = None,
    overwrite: options.Overwrite = False,
    backbone: MovedBackbone = None,
    device: options.Device = "auto",
    cache: options.Cache = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Print the objects and scenes in each image, with probabilities."""
    rows = seensaid.tag(
        *model_and_images(data),
        all_words=all_words,
        heat_map=heat_map,
        out=out,
        overwrite=overwrite,
        backbone=backbone,
        device=device,
        cache=cache,
        **reading,
    )
    print_json_lines(rows)


@with_keywords(options.Reading)
def caption(
    data: ModelAndPictures,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new folder for copies of the images, each with a .txt caption."),
    ] = None,
    overwrite: options.Overwrite = False,
    writer: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"The chat model that writes, if no MODEL is given. [default: {defaults.WRITER}]",
        ),
    ] = None,
    writer_url: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server that runs the writer.")
    ] = None,
    prompt: Annotated[
        str | None, Option(help=f"The writer's prompt. [default: {defaults.WRITING_PROMPT}]")
    ] = None,
    max_tokens: Annotated[
        int | None, Option(help=f"The longest caption, in tokens. [default: {defaults.WRITING_TOKENS}]")
    ] = None,
    check: Annotated[
        bool, Option(help="Audit the writer's captions, and repair or rewrite the flagged ones.")
    ] = True,
    beams: Beams = defaults.BEAMS,
    backbone: MovedBackbone = None,
    device: options.Device = "auto",
    cache: options.Cache = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Caption images, with a pretrained model or one that you trained."""
    rows = seensaid.caption(
        *model_and_images(data),
        out=out,
        overwrite=overwrite,
        writer=writer,
        writer_url=writer_url,
        prompt=prompt,
        max_tokens=max_tokens,
        check=check,
        beams=beams,
        backbone=backbone,
        device=device,
        cache=cache,
        **reading,
    )
    print_json_lines(rows)


@with_keywords(options.Reading)
def evaluate(
    model: Model,
    data: options.Data,
    objects: options.Objects = None,
    category_words: Annotated[Path | None, Option(help="JSON of the words that name each class.")] = None,
    ceiling: Annotated[
        str | None, Option(help="Training data. Also report an upper bound, trained on its object labels.")
    ] = None,
    ceiling_objects: Annotated[Path | None, Option(help="The object labels of --ceiling.")] = None,
    beams: Beams = defaults.BEAMS,
    as_json: options.AsJson = False,
    backbone: MovedBackbone = None,
    device: options.Device = "auto",
    cache: options.Cache = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Measure a tagger or a captioner against a dataset."""
    result = seensaid.evaluate(
        model,
        data,
        objects=objects,
        category_words=category_words,
        ceiling=ceiling,
        ceiling_objects=ceiling_objects,
        beams=beams,
        backbone=backbone,
        device=device,
        cache=cache,
        **reading,
    )
    if as_json:
        print_json(result)
    elif result["kind"] == "captioner":
        print_scores(result)
    else:
        _print_tagger_figures(result)


def _print_tagger_figures(result: "TaggerFigures") -> None:
    def percent(value: float | None) -> str:
        return "-" if value is None else f"{100 * value:.2f}"

    print(f"word mAP     {percent(result['word_map']):>6}  ({result['words']} words)")
    if "presence_map" in result:
        print(f"presence mAP {percent(result['presence_map']):>6}  ({result['categories']} classes)")
        print(f"unsaid mAP   {percent(result['unsaid_map']):>6}  (where no caption names the class)")
        print(f"recall       {percent(result['presence_recall']):>6}  (of seen over 0.5)")
        print(f"precision    {percent(result['presence_precision']):>6}")
    if "ceiling_map" in result:
        print(f"ceiling mAP  {percent(result['ceiling_map']):>6}  (trained on true objects)")
    titles = "seen mAP", "said mAP", "seen PHR", "said PHR"
    print(f"\n{'':6}{'words':>6}", *(f"{title:>9}" for title in titles))
    for part, figures in result["parts_of_speech"].items():
        values = figures["seen_map"], figures["said_map"], figures["seen_phr"], figures["said_phr"]
        print(f"{part:6}{figures['words']:6}", *(f"{percent(value):>9}" for value in values))


def model_and_images(arguments: list[str]) -> tuple[Path | None, str | list[str]]:
    """Several sources are always image files, so a first argument that is none of those is the model."""
    first = Path(arguments[0])
    if len(arguments) > 1 and (first.is_dir() or not (first.suffix or first.exists())):
        return first, _one_source(arguments[1:])
    return None, _one_source(arguments)


def _one_source(paths: list[str]) -> str | list[str]:
    """Several paths are image files; a single one may be any dataset."""
    return paths[0] if len(paths) == 1 else paths
