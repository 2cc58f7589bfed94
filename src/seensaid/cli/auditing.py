"""`seensaid audit`."""

import shlex
from typing import Annotated, Unpack

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.base.signatures import with_keywords
from seensaid.cli import options


@with_keywords(options.Reading)
def audit(
    data: options.Data,
    out: Annotated[
        str, Option(metavar="PATH", help="A folder for findings.jsonl, summary.json and report.html.")
    ],
    like: Annotated[
        str | None, Option(metavar="DIR", help="Reuse the calibration and options of this earlier audit.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="OTHER", help="Warn of images that are also in OTHER, such as a test set.")
    ] = None,
    against_split: Annotated[
        str | None,
        Option(help="The split of --against to compare with, or of DATA if there is no --against."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Skip the verifier. Faster, but finds far fewer wrong words.")
    ] = False,
    thorough: Annotated[
        bool, Option("--thorough", help="Run the verifier on every image, also in a set of over 2,000.")
    ] = False,
    verifier: Annotated[
        str | None,
        Option(
            metavar="NAME", help=f"The VQA or chat model that checks words. [default: {defaults.VERIFIER}]"
        ),
    ] = None,
    verifier_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="An OpenAI-compatible server that runs the verifier. Set its key in SEENSAID_API_KEY.",
        ),
    ] = None,
    pairs_only: Annotated[
        bool, Option("--pairs-only", help="Do not check single words. The fastest mode.")
    ] = False,
    sample: Annotated[
        int | None, Option(help="Audit only this many random pairs, to estimate how many are mismatched.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="A word that is never flagged as wrong. May be repeated.")
    ] = None,
    backbone: options.Backbone = defaults.BACKBONE,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Go on even if many images are missing or unreadable.")
    ] = False,
    overwrite: options.Overwrite = False,
    engine: options.Engine = "local",
    ray_address: options.RayAddress = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Find mismatched pairs, wrong words, omissions and duplicates."""
    result = seensaid.audit(
        data,
        out,
        like=like,
        against=against,
        against_split=against_split,
        quick=quick,
        thorough=thorough,
        verifier=verifier,
        verifier_url=verifier_url,
        pairs_only=pairs_only,
        sample=sample,
        keep=keep or (),
        backbone=backbone,
        precision=precision,
        device=device,
        cache=cache,
        seed=seed,
        allow_missing=allow_missing,
        overwrite=overwrite,
        engine=engine,
        ray_address=ray_address,
        **reading,
    )
    print(result.verdict, *result.summary["notes"], sep="\n")
    print(f"Review the findings in {result.folder / 'report.html'}")
    if "://" in str(result.folder):
        print("To review all of them, copy that folder here, and give the copy to seensaid review.")
    else:
        print(f"To review all of them, run: seensaid review {shlex.quote(str(result.folder))}")
    if (saved := result.folder / "decisions.json").is_file():
        print(f"clean will also obey the earlier decisions in {saved}, which the counts below leave out.")
    print("", *result.account, sep="\n")
