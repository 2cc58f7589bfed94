"""Training a tagger or a captioner."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from seensaid.base import defaults
from seensaid.base.distributed import distributed_call
from seensaid.base.files import StrPath
from seensaid.base.signatures import with_keywords
from seensaid.captioner.train import CaptionerOptions
from seensaid.cleaning.training_data import TrainingData
from seensaid.data import DataSource, ReadArguments, ReadOptions
from seensaid.findings.folder import Audit
from seensaid.tagger.model import Design
from seensaid.tagger.train import TaggerOptions
from seensaid.training import ModelFolder
from seensaid.training.options import FeatureOptions, RunOptions


@distributed_call()
@with_keywords(ReadArguments)
def train_tagger(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    findings: StrPath | Audit | None = None,
    decisions: StrPath | None = None,
    method: str = "robust",
    head: str = "noisy-or",
    relevance: str | None = None,
    tune_trunk: bool = False,
    words: int = defaults.TAGGER_WORDS,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    backbone: str = defaults.BACKBONE,
    grid: int = defaults.GRID,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    val_split: str | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Path:
    """Train a tagger of the commonest `words`, and return its folder. The same call resumes a stopped run.

    The `latent` method's `relevance` is `size` by default, or the paper's `image` with the classifier `head`.

    `findings` is an audit of `data`, and `decisions` a reviewer's on it. Training then follows those.
    """
    usual = "size" if (method, head) == ("latent", "noisy-or") else "image"
    design = Design(method=method, head=head, relevance=usual if relevance is None else relevance)
    return TaggerOptions(
        design=design, is_relevance_given=relevance is not None, words=words, tune_trunk=tune_trunk
    ).train(
        TrainingData(
            data=data,
            reading=ReadOptions(**read_arguments),
            val=val,
            val_split=val_split,
            findings=findings,
            decisions=decisions,
        ),
        FeatureOptions(backbone=backbone, grid=grid, precision=precision, device=device, cache=cache),
        RunOptions(
            out=out,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            seed=seed,
            overwrite=overwrite,
        ),
    )


@distributed_call()
@with_keywords(ReadArguments)
def train_captioner(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    findings: StrPath | Audit | None = None,
    decisions: StrPath | None = None,
    from_: StrPath | None = None,
    prompt: str | None = None,
    arch: str | None = None,
    size: str | None = None,
    method: str | None = None,
    nic_options: Sequence[str] | None = None,
    self_critical: StrPath | None = None,
    tagger: StrPath | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    backbone: str | None = None,
    detector: str | None = None,
    grid: int | None = None,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    val_split: str | None = None,
    **read_arguments: Unpack[ReadArguments],
) -> Path:
    """Train a captioner and return its folder, `out`. The same call resumes a run that was stopped.

    By default `arch` is `puret`, `size` is `small` and `method` is `robust`. The `lstm` architecture reads
    the word probabilities of a `tagger`: it takes that tagger's backbone, and keeps a copy of it.

    `findings` is an audit of `data`, and `decisions` a reviewer's on it. Training then follows those.

    `from_` names a pretrained vision-language model, which is then fine-tuned with LoRA to answer `prompt`
    with a picture's caption. `backbone` serves only the audit of the `robust` method.

    `self_critical` is a trained captioner, which this call then tunes for CIDEr as a second stage. It brings
    its own network and features, its method and `nic_options` unless `method` is given, and its `seed`, so
    that the same images are held out. Otherwise the seed is 0.
    """
    if seed is None:
        seed = 0 if self_critical is None else ModelFolder(self_critical).seed()
    return CaptionerOptions(
        arch=arch,
        size=size,
        method=method,
        nic_options=[nic_options] if isinstance(nic_options, str) else sorted(set(nic_options or ())),
        first_stage=self_critical,
        tagger=tagger,
        detector=detector,
        pretrained=None if from_ is None else os.fspath(from_),
        prompt=prompt,
    ).train(
        TrainingData(
            data=data,
            reading=ReadOptions(**read_arguments),
            val=val,
            val_split=val_split,
            findings=findings,
            decisions=decisions,
        ),
        FeatureOptions(backbone=backbone, grid=grid, precision=precision, device=device, cache=cache),
        RunOptions(
            out=out,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            seed=seed,
            overwrite=overwrite,
        ),
    )
