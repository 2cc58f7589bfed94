"""Tags and captions for images."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Unpack

from seensaid.api.auditing import load_auditor
from seensaid.api.hardware import Hardware
from seensaid.auditing.options import CheckOptions
from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.signatures import with_keywords
from seensaid.captioner.loading import load_any_captioner
from seensaid.captioner.prediction import MOST_BEAMS, CaptionedImage, captioned
from seensaid.captioner.side_cars import claim_folder, write_side_cars
from seensaid.captioner.writing import Writing
from seensaid.data import DataSource, ReadArguments, ReadOptions, read_dataset, refuse_overwriting
from seensaid.tagger.heat_maps import column_to_map, refuse_replacing_other
from seensaid.tagger.loading import load_tagger
from seensaid.tagger.prediction import HeatMaps, TaggedImage, tag_images
from seensaid.tagger.untrained import tag_untrained
from seensaid.training import ModelFolder
from seensaid.vlm import ModelChoice


@with_keywords(ReadArguments)
def tag(
    model: DataSource | None = None,
    data: DataSource | None = None,
    *,
    all_words: bool = False,
    heat_map: str | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Iterator[TaggedImage]:
    """Yield `{"id", "image", "tags"}` for each readable image, with its tags most surely seen first.

    `tag(data)` needs no training, and `tag(model, data)` uses a tagger that you trained.

    A tag is `{"word", "seen", "said"}`: the probabilities that the thing is there, and that a caption names
    it. Unless `all_words`, the tags are the content words that are probably seen, and at least three.
    With a word as `heat_map`, a picture of where it is seen is written into the folder `out` as each row is
    yielded, and the row's `heat_map` is its path.
    """
    trained, data = _model_and_data(model, data)
    if trained is None and heat_map is not None:
        raise InputError("--heat-map needs a tagger that `seensaid train tagger` wrote. Name one first.")
    if (heat_map is None) != (out is None):
        raise InputError("--heat-map WORD and --out DIR go together. Give both, or neither.")
    if out is not None:
        refuse_replacing_other(Path(out), overwrite)
    tagger = None if trained is None else load_tagger(trained, device=device, cache=cache, backbone=backbone)
    heat_maps = None
    if tagger and heat_map is not None and out is not None:
        heat_maps = HeatMaps(column_to_map(tagger, heat_map), Path(out))
    dataset = read_dataset(data, ReadOptions(**read_arguments))
    if tagger is None:
        context = Hardware(device=device, cache=cache).new_context(
            CheckOptions(quick=True), backbone or defaults.BACKBONE
        )
        return tag_untrained(context, dataset, all_words)
    if out is not None:
        refuse_overwriting(dataset, *Path(out).glob("[0-9]*-*.png"))  # the names that heat maps take
    return tag_images(tagger, dataset, all_words=all_words, heat_maps=heat_maps)


@with_keywords(ReadArguments)
def caption(
    model: DataSource | None = None,
    data: DataSource | None = None,
    *,
    out: StrPath | None = None,
    overwrite: bool = False,
    writer: str | None = None,
    writer_url: str | None = None,
    prompt: str | None = None,
    max_tokens: int | None = None,
    check: bool = True,
    beams: int = defaults.BEAMS,
    backbone: str | None = None,
    device: str = "auto",
    cache: StrPath | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Iterator[CaptionedImage]:
    """Yield `{"id", "image", "caption"}` for each readable image: `caption(data)`, or `caption(model, data)`.

    With no trained `model`, a pretrained one answers `prompt` in at most `max_tokens`. `writer` names it, and
    `writer_url` a server that runs it. Unless `check` is false, each caption is audited, one that is blamed
    is repaired or written again, and a row's `check` tells which. The same call resumes a stopped run.

    A trained `model` decodes with `beams`, where 1 is greedy. With `out`, that folder gets a copy of each
    picture with its caption in a side-car, before this returns.
    """
    require_range("beams", beams, 1, MOST_BEAMS)
    trained, data = _model_and_data(model, data)
    for_a_writer = {"writer": writer, "writer-url": writer_url, "prompt": prompt, "max-tokens": max_tokens}
    if trained is not None and (given := [flag for flag, value in for_a_writer.items() if value is not None]):
        raise InputError(f"--{given[0]} is for a pretrained writer. Leave it out, or leave out {trained}.")
    if trained is None and beams != defaults.BEAMS:
        raise InputError("--beams is for a model that `seensaid train` wrote. Name one, or leave it out.")
    if trained is not None:
        ModelFolder(trained).describe("captioner")
    dataset = read_dataset(data, ReadOptions(**read_arguments))
    if out is not None:
        claim_folder(dataset, Path(out), overwrite)
    rows: Iterable[tuple[int, CaptionedImage]]
    if trained is not None:
        loaded = load_any_captioner(trained, device=device, cache=cache, backbone=backbone)
        rows = (
            (n, captioned(dataset, n, text)) for n, text in zip(*loaded.captions(dataset, beams), strict=True)
        )
    else:
        written = Writing(
            writer=ModelChoice(name=writer, url=writer_url, device=device, cache=cache).open(),
            prompt=defaults.WRITING_PROMPT if prompt is None else prompt,
            max_tokens=defaults.WRITING_TOKENS if max_tokens is None else max_tokens,
            load_auditor=partial(load_auditor, backbone=backbone, device=device, cache=cache)
            if check
            else None,
        ).captions(dataset)
        rows = (
            (n, {**captioned(dataset, n, each.caption), "check": each.check}) for n, each in written.items()
        )
    if out is not None:
        rows = list(rows)
        write_side_cars(dataset, {image: row["caption"] for image, row in rows}, Path(out))
    return (row for _, row in rows)


def _model_and_data(first: DataSource | None, second: DataSource | None) -> tuple[StrPath | None, DataSource]:
    """Of a call that may leave out its model."""
    if first is not None and second is not None:
        if not isinstance(first, str | os.PathLike):
            raise InputError(
                "Of two arguments, the first is a model's folder. Put several images in one list."
            )
        return first, second
    data = second if first is None else first
    if data is None:
        raise InputError("No images were given. Name a folder of them, or any dataset.")
    if isinstance(data, str | os.PathLike) and ModelFolder(data).is_finished():
        raise InputError(f"{data} is a model. Name the images after it.")
    return None, data
