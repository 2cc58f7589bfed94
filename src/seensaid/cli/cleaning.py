"""The `clean` command."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.base.messages import redacted
from seensaid.base.signatures import with_keywords
from seensaid.cleaning.options import EDIT_BELOW, EDIT_TAG_BELOW, MIN_SEEN
from seensaid.cli import options

if TYPE_CHECKING:
    from seensaid.cleaning.run import Cleaning


@with_keywords(options.Reading)
def clean(
    data: options.Data,
    findings: Annotated[
        str | None, Option(metavar="PATH", help="The folder that audit wrote. Only --tidy works without it.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="PATH", help="Where to write the copy, in the dataset's own format.")
    ] = None,
    decisions: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A file of review decisions, or 'none' to ignore them. [default: those in --findings]",
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,…", help="Also drop pairs with these warnings or issues, such as duplicate,blurry."
        ),
    ] = None,
    min_match: Annotated[
        float | None, Option(help="Drop pairs whose probability of matching is under this. [default: 0.5]")
    ] = None,
    keep_best: Annotated[
        float | None, Option(metavar="SHARE", help="Keep only the best matching pairs: a share from 0 to 1.")
    ] = None,
    min_side: Annotated[
        int | None, Option(metavar="PIXELS", help="Drop images whose shorter side is under this.")
    ] = None,
    max_side: Annotated[
        int | None, Option(metavar="PIXELS", help="Drop images whose longer side is over this.")
    ] = None,
    max_aspect: Annotated[
        float | None,
        Option(
            metavar="RATIO",
            help="Drop images that are more than this many times as wide as tall, or the reverse.",
        ),
    ] = None,
    tidy: Annotated[
        bool,
        Option(
            "--tidy",
            help="Remove stock sites' phrases, chat preambles, special tokens, HTML and camera tags.",
        ),
    ] = False,
    drop_sentences: Annotated[
        bool, Option("--drop-sentences", help="Remove false sentences, and keep the rest of the caption.")
    ] = False,
    fix_words: Annotated[
        bool, Option("--fix-words", help="Replace or remove false words, phrases and tags.")
    ] = False,
    edit_below: Annotated[
        float | None,
        Option(
            help=f"Edit only words and sentences whose probability of being true is under this. "
            f"[default: {EDIT_BELOW}, and {EDIT_TAG_BELOW} for tags]"
        ),
    ] = None,
    append_unsaid: Annotated[
        bool, Option("--append-unsaid", help="Add visible objects that the caption leaves out.")
    ] = False,
    min_seen: Annotated[
        float | None,
        Option(help=f"Add only objects with at least this probability of being there. [default: {MIN_SEEN}]"),
    ] = None,
    recaption: Annotated[
        bool, Option("--recaption", help="Write new captions for pairs that would be dropped for their text.")
    ] = False,
    writer: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"The chat model that writes for --recaption. [default: {defaults.WRITER}]",
        ),
    ] = None,
    writer_url: Annotated[
        str | None,
        Option(metavar="URL", help="An OpenAI-compatible server that runs the writer."),
    ] = None,
    ids_only: Annotated[bool, Option("--ids-only", help="Write only the kept ids, one a line.")] = False,
    changes: Annotated[
        str | None, Option(metavar="PATH", help="List the changes in this CSV file, not on screen.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the changes and write nothing.")] = False,
    device: options.Device = "auto",
    cache: options.Cache = None,
    overwrite: options.Overwrite = False,
    engine: options.Engine = "local",
    ray_address: options.RayAddress = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Write a copy of a dataset without its mismatched and faulty pairs, and repair captions."""
    result = seensaid.clean(
        data,
        findings=findings,
        out=out,
        decisions=decisions,
        drop=drop or (),
        min_match=min_match,
        keep_best=keep_best,
        min_side=min_side,
        max_side=max_side,
        max_aspect=max_aspect,
        tidy=tidy,
        drop_sentences=drop_sentences,
        fix_words=fix_words,
        edit_below=edit_below,
        append_unsaid=append_unsaid,
        min_seen=min_seen,
        recaption=recaption,
        writer=writer,
        writer_url=writer_url,
        ids_only=ids_only,
        changes=changes,
        dry_run=dry_run,
        device=device,
        cache=cache,
        overwrite=overwrite,
        engine=engine,
        ray_address=ray_address,
        **reading,
    )
    if dry_run or (changes is None and engine == "local"):
        _print_changes(result)
    print(f"Kept {result.kept:,} of {result.pairs:,} pairs.", *_totals(result))
    print(
        "Dry run: nothing was written."
        if dry_run
        else redacted(f"Wrote {out}" + (f" and {changes}" if changes else ""))
    )


def _print_changes(result: "Cleaning") -> None:
    # Quoted, so that a caption's line breaks and control characters cannot disturb the list.
    for change in result.changes:
        after = [] if change.new_caption is None else [f"-> {change.new_caption!r}"]
        pair = repr(change.id), repr(change.image)
        print(change.action, *pair, change.reason, repr(change.caption), *after, sep="\t")


def _totals(result: "Cleaning") -> list[str]:
    sentences = []
    for action, verb in (("drop", "Dropped"), ("edit", "Edited")):
        if reasons := Counter(
            {reason: count for (own, reason), count in result.counts.items() if own == action}
        ):
            counts = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
            sentences.append(f"{verb} {reasons.total():,} ({counts}).")
    return sentences
