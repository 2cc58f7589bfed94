"""`seensaid train tagger` and `seensaid train captioner`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

import seensaid
from seensaid.base import defaults
from seensaid.base.signatures import with_keywords
from seensaid.cli import options

Out = Annotated[Path, Option(help="The model's folder. Repeat the command to resume a stopped run.")]
Val = Annotated[str | None, Option(help="Validation data. [default: its validation split, or a few images]")]
ValSplit = Annotated[
    str | None, Option(help="The split of --val to validate on, or of DATA if there is no --val.")
]
Findings = Annotated[
    Path | None, Option(metavar="DIR", help="An audit of DATA, by which to weight or drop pairs.")
]
Decisions = Annotated[
    Path | None,
    Option(help="A file of review decisions, or 'none' to ignore them. [default: those in --findings]"),
]
Epochs = Annotated[int | None, Option(help="Passes over the data.")]
BatchSize = Annotated[int | None, Option(help="Images a step for a tagger, captions for a captioner.")]
LearningRate = Annotated[float | None, Option(help="The highest learning rate.")]


@with_keywords(options.Reading)
def tagger(
    data: options.Data,
    out: Out,
    val: Val = None,
    findings: Findings = None,
    decisions: Decisions = None,
    method: Annotated[
        str, Option(help="robust, or from Misra et al. 2016: latent, plain or multi-fc.")
    ] = "robust",
    head: Annotated[str, Option(help="For methods other than robust: noisy-or or classifier.")] = "noisy-or",
    relevance: Annotated[
        str | None, Option(help="For latent: size, or the paper's image or constant. [default: size]")
    ] = None,
    tune_trunk: options.TuneTrunk = False,
    words: Annotated[int, Option(help="How many of the commonest words to learn.")] = defaults.TAGGER_WORDS,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    backbone: options.Backbone = defaults.BACKBONE,
    grid: options.Grid = defaults.GRID,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    val_split: ValSplit = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Train a tagger from captions or tags."""
    model = seensaid.train_tagger(
        data,
        out,
        val=val,
        findings=findings,
        decisions=decisions,
        method=method,
        head=head,
        relevance=relevance,
        tune_trunk=tune_trunk,
        words=words,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        backbone=backbone,
        grid=grid,
        precision=precision,
        device=device,
        cache=cache,
        seed=seed,
        overwrite=overwrite,
        val_split=val_split,
        **reading,
    )
    print(model)


@with_keywords(options.Reading)
def captioner(
    data: options.Data,
    out: Out,
    val: Val = None,
    findings: Findings = None,
    decisions: Decisions = None,
    from_: Annotated[
        str | None, Option("--from", metavar="NAME", help="Fine-tune this vision-language model, with LoRA.")
    ] = None,
    prompt: Annotated[
        str | None, Option(help=f"For --from: the prompt to train with. [default: {defaults.TUNING_PROMPT}]")
    ] = None,
    arch: Annotated[
        str | None, Option(help="puret (the default), aoanet, rstnet, dlct, or lstm on a --tagger's words.")
    ] = None,
    size: Annotated[str | None, Option(help="tiny, small (the default) or paper.")] = None,
    method: Annotated[str | None, Option(help="robust (the default), nic (Fu et al. 2024) or plain.")] = None,
    nic_options: Annotated[
        list[str] | None,
        Option(
            "--nic-option",
            help="no-epsilon1, no-epsilon2, no-h, rollouts, printed or adapt. Repeatable.",
        ),
    ] = None,
    self_critical: Annotated[
        Path | None, Option(metavar="MODEL", help="Tune this captioner for CIDEr, as a second stage.")
    ] = None,
    detector: Annotated[
        str | None, Option(help=f"For dlct: a DETR model. [default: {defaults.DETECTOR}]")
    ] = None,
    tagger: Annotated[Path | None, Option(help="The tagger whose words --arch lstm reads.")] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    backbone: Annotated[
        str | None, Option(help=f"A model's Hugging Face name, or a folder. [default: {defaults.BACKBONE}]")
    ] = None,
    grid: Annotated[
        int | None, Option(help=f"Cells along each side of the feature grid. [default: {defaults.GRID}]")
    ] = None,
    precision: options.Precision = "auto",
    device: options.Device = "auto",
    cache: options.Cache = None,
    seed: Annotated[
        int | None, Option(min=0, help="The random seed. [default: 0, or that of --self-critical's model]")
    ] = None,
    overwrite: options.Overwrite = False,
    val_split: ValSplit = None,
    **reading: Unpack[options.Reading],
) -> None:
    """Train a captioner, or fine-tune a pretrained one."""
    model = seensaid.train_captioner(
        data,
        out,
        val=val,
        findings=findings,
        decisions=decisions,
        from_=from_,
        prompt=prompt,
        arch=arch,
        size=size,
        method=method,
        nic_options=nic_options,
        self_critical=self_critical,
        detector=detector,
        tagger=tagger,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        backbone=backbone,
        grid=grid,
        precision=precision,
        device=device,
        cache=cache,
        seed=seed,
        overwrite=overwrite,
        val_split=val_split,
        **reading,
    )
    print(model)
