"""Training a captioner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from inspect import signature as signature_of
from pathlib import Path
from typing import Any

from seensaid.base import defaults
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.base.team import together
from seensaid.captioner.architectures import ARCHITECTURES
from seensaid.captioner.loading import CaptionerInputs, LoadedCaptioner, load_captioner
from seensaid.captioner.methods import METHODS
from seensaid.captioner.model import CaptionerSettings
from seensaid.captioner.run import CaptionerRun, default_schedule
from seensaid.data import DataSource, ReadOptions
from seensaid.features import Detector, Encoder
from seensaid.tagger.loading import load_tagger
from seensaid.training import ModelFolder
from seensaid.training.splits import Splits


@together()
def train_captioner(
    data: DataSource,
    out: StrPath,
    *,
    val: DataSource | None = None,
    arch: str = "puret",
    size: str = "small",
    method: str | None = None,
    nic_options: Sequence[str] | None = None,
    self_critical: StrPath | None = None,
    tagger: StrPath | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    backbone: str = defaults.BACKBONE,
    detector: str = defaults.DETECTOR,
    grid: int = defaults.GRID,
    precision: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    images: StrPath | None = None,
    split: str | None = None,
    val_split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
) -> Path:
    """Train a captioner and return its folder, `out`. The same call resumes a run that was stopped.

    `method` is `robust` by default. A `tagger` trained on other images helps it to weigh words. The `lstm`
    architecture reads a tagger's word probabilities: it takes that tagger's backbone, and keeps a copy of it.

    `self_critical` is a trained captioner, which this call then tunes for CIDEr as a second stage. It brings
    its own network and features, and its method and `nic_options` unless `method` is given.
    """
    folder = ModelFolder(out)
    options = [nic_options] if isinstance(nic_options, str) else sorted(set(nic_options or ()))
    first = None
    if self_critical is not None:
        if Path(self_critical).resolve() == folder.path.resolve():
            raise InputError(f"{out} is the first stage, which is never changed. Choose another --out.")
        first = load_captioner(self_critical, device=device, cache=cache)
        _require_same_network(
            first, arch=arch, size=size, backbone=backbone, detector=detector, grid=grid, precision=precision
        )
        before = first.captioner.settings
        arch, size = before.arch, before.size
        if method is None:
            method, options = before.method, options or list(before.nic_options)
    settings = CaptionerSettings(
        arch=arch,
        size=size,
        method="robust" if method is None else method,
        nic_options=options,
        self_critical=first is not None,
    )
    needs_tagger = first is None and ARCHITECTURES[arch].reads_tags
    if needs_tagger and tagger is None:
        raise InputError(
            f"--arch {arch} reads a tagger's words. Run `seensaid train tagger`, and add --tagger."
        )
    if needs_tagger and (backbone, grid, precision) != (defaults.BACKBONE, defaults.GRID, "auto"):
        raise InputError(
            f"--arch {arch} uses its tagger's --backbone, --grid and --precision. Leave them out."
        )
    if tagger is not None and not (needs_tagger or METHODS[settings.method].weighs_pairs):
        raise InputError(f"--method {method} has no use for --tagger. Leave it out, or use --method robust.")
    if detector != defaults.DETECTOR and not ARCHITECTURES[arch].reads_regions:
        raise InputError(f"--arch {arch} has no use for --detector. Leave it out, or use --arch dlct.")
    advisor = None if tagger is None else load_tagger(tagger, device=device, cache=cache)
    schedule = default_schedule(settings).adjusted(epochs, batch_size, learning_rate, seed)
    folder.claim(overwrite)
    reading = ReadOptions(
        images=images, split=split, image_column=image_column, caption_column=caption_column
    )
    splits = Splits.read(data, val, reading, val_split, seed)
    folder.protect(splits.whole, splits.validation)
    if first:
        inputs = first.inputs
    elif advisor and needs_tagger:
        inputs = CaptionerInputs(advisor.encoder, advisor)
    else:
        encoder = Encoder(backbone, grid=grid, precision=precision, device=device, cache=cache)
        reads_regions = ARCHITECTURES[arch].reads_regions
        inputs = CaptionerInputs(
            encoder,
            detector=Detector(detector, device=encoder.device, cache=cache) if reads_regions else None,
        )
    run = CaptionerRun(
        settings=settings,
        schedule=schedule,
        inputs=inputs,
        first_stage=first.captioner if first else None,
        advisor=advisor or inputs.tagger,
        builds_on=tuple(ModelFolder(each) for each in (tagger, self_critical) if each is not None),
    )
    run.train(folder, *splits.encode(inputs.encoder), overwrite)
    return folder.path


def _require_same_network(first: LoadedCaptioner, **given: Any) -> None:
    """A flag may be left out of the second stage's command, or repeated from the first's."""
    settings, signature, detector = (
        first.captioner.settings,
        first.inputs.encoder.signature,
        first.inputs.detector,
    )
    own = asdict(settings) | asdict(signature) | {"detector": detector and detector.signature.backbone}
    for name, value in given.items():
        is_default = value == signature_of(train_captioner).parameters[name].default
        if not is_default and own[name] not in (value, str(Path(str(value)).resolve())):
            raise InputError(
                f"The first stage has --{name} {own[name]}, and the second keeps it. Leave it out."
            )
