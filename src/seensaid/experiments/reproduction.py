"""Rebuilding the papers' tables and figures."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from seensaid.base import defaults
from seensaid.base.choices import require_choice, require_range
from seensaid.base.devices import choose_device
from seensaid.base.distributed import is_under_torchrun
from seensaid.base.errors import InputError
from seensaid.base.files import (
    StrPath,
    read_json,
    recording,
    refuse_existing,
    refuse_existing_in,
    write_json,
    write_text,
)
from seensaid.base.progress import log
from seensaid.captioner.architectures import SIZES
from seensaid.data import read_dataset, refuse_overwriting
from seensaid.experiments import misra_figures, misra_gain, misra_tables, nic_figures, nic_gain, nic_tables
from seensaid.experiments.cleaning_study import CleaningStudy
from seensaid.experiments.corpus import Corpus
from seensaid.experiments.fine_tuning import FineTuningStudy
from seensaid.experiments.nic_estimate import estimate
from seensaid.experiments.nic_study import SCALES, NicStudy, Run
from seensaid.experiments.real_faults import RealFaultsStudy
from seensaid.experiments.results import Result, render_page
from seensaid.experiments.study import Setup, Study
from seensaid.features.backbone import Backbone
from seensaid.features.precisions import fastest_precision
from seensaid.vlm.files import locate

FORMAT_VERSION = 1

EXPERIMENTS: dict[str, Callable[[Study], Result]] = {
    "misra-table1": misra_tables.table1,
    "misra-table2": misra_tables.table2,
    "misra-table3": misra_tables.table3,
    "misra-table4": misra_tables.table4,
    "misra-table5": misra_tables.table5,
    "misra-figure4": misra_figures.figure4,
    "misra-figure5": misra_figures.figure5,
    "misra-figure6": misra_figures.figure6,
    "misra-gain": misra_gain.gain,
    "misra-tuning": misra_tables.tuning,
}


class Sweep(Protocol):
    @property
    def runs(self) -> Sequence[Run]: ...

    def __call__(self, study: NicStudy) -> Result: ...


SWEEPS: dict[str, Sweep] = {
    "nic-table1": nic_tables.table1,
    "nic-table2": nic_tables.table2,
    "nic-table3": nic_tables.table3,
    "nic-figure4": nic_figures.figure4,
    "nic-figure5": nic_figures.figure5,
    "nic-gain": nic_gain.gain,
    "nic-readings": nic_tables.readings,
}
_NAMES = [*EXPERIMENTS, *SWEEPS, "cleaning", "cleaning-real", "fine-tuning"]
_OUTPUTS = ("setup.json", "index.html", "models", *(n + end for n in _NAMES for end in (".json", ".png")))
_GROUPS = {
    paper: [name for name in _NAMES if name.startswith((f"{paper}-table", f"{paper}-figure"))]
    for paper in ("misra", "nic")
}
_WITH_WEAK_BACKBONE = {"misra-table1", "misra-tuning"}


def reproduce(
    experiment: str,
    data: StrPath,
    out: StrPath,
    *,
    tags: StrPath | None = None,
    noisy: StrPath | None = None,
    backbone: str = defaults.BACKBONE,
    weak_backbone: str = defaults.WEAK_BACKBONE,
    detector: str = defaults.DETECTOR,
    from_: str = defaults.TUNED_MODEL,
    grid: int = defaults.GRID,
    tune_trunk: bool = False,
    epochs: int | None = None,
    learning_rate: float | None = None,
    size: str = "small",
    scale: str = "auto",
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    seeds: int = 1,
    overwrite: bool = False,
) -> dict[str, dict[str, Any]]:
    """Run one experiment, or all of a paper's tables and figures, and return each one's result by its name.

    The folder `out` gets a JSON file for each, and `index.html` with all that it holds. Experiments with
    the same data and settings may share a folder, and then share their models. The same call resumes.

    All but Misra's tables and figures average `seeds` runs, counted from `seed`. The `scale` of the `nic`
    experiments, `cleaning` and `fine-tuning` is `reduced` or `full`, and `auto` is full on a GPU. NIC's
    Tables 2 and 3 train on `noisy` if it is given, and `cleaning-real` needs it. `fine-tuning` tunes the
    model `from_`.
    """
    if is_under_torchrun():
        raise InputError("reproduce runs in one process. Start it without torchrun.")
    require_choice("experiment", experiment, [*_GROUPS, *_NAMES])
    require_choice("scale", scale, ["auto", *SCALES])
    require_range("seeds", seeds, 1, 100)
    if experiment.startswith("misra") and (noisy, scale, learning_rate) != (None, "auto", None):
        raise InputError("--noisy, --scale and --learning-rate are for the nic experiments. Leave them out.")
    if experiment == "cleaning" and (noisy, learning_rate) != (None, None):
        raise InputError("--noisy and --learning-rate are for the nic experiments. Leave them out.")
    if experiment == "cleaning-real" and (noisy is None or (scale, learning_rate) != ("auto", None)):
        raise InputError(
            "cleaning-real needs the set to clean as --noisy, and no --scale or --learning-rate."
        )
    if experiment.startswith("misra") and experiment not in ("misra-gain", "misra-tuning") and seeds != 1:
        raise InputError(f"{experiment} takes one seed. Leave out --seeds.")
    if experiment == "fine-tuning" and noisy is not None:
        raise InputError("--noisy is for the nic experiments. Leave it out.")
    require_choice("size", size, SIZES)
    if learning_rate is not None:
        require_range("learning rate", learning_rate, 1e-9, 1)
    setup = Setup(
        backbone=backbone,
        weak_backbone=weak_backbone,
        grid=grid,
        tune_trunk=tune_trunk,
        epochs=epochs,
        size=size,
        seed=seed,
        learning_rate=learning_rate,
        nic_rollouts=not overwrite and _holds_rollout_models(Path(out)),
    )
    corpus, tag_corpus = Corpus.read(Path(data)), None if tags is None else Corpus.read(Path(tags))
    precision = _precision_of(Path(out), overwrite) or fastest_precision(
        Backbone.locate(backbone), choose_device(device)
    )
    study = Study(corpus, tag_corpus, setup, Path(out), device, cache, seeds, precision=precision)
    names = _GROUPS.get(experiment, [experiment])
    Backbone.locate(backbone)
    if not _WITH_WEAK_BACKBONE.isdisjoint(names):
        Backbone.locate(weak_backbone)  # a wrong name should not wait for hours of training
    if scale == "auto":
        scale = "reduced" if choose_device(device).type == "cpu" else "full"
    to_clean = read_dataset(noisy) if noisy and experiment == "cleaning-real" else None
    sweeps = NicStudy(
        study,
        None if noisy is None or to_clean else Corpus.of_any(Path(noisy)),
        scale,
        range(seed, seed + seeds),
        detector,
    )
    runs = [run for name in names if name in SWEEPS for run in SWEEPS[name].runs]
    if any(run.noise == "asymmetric" for run in runs):
        sweeps.objects()
    corpora = filter(None, (corpus, tag_corpus, sweeps.noisy))
    for dataset in filter(None, [to_clean, *(split for c in corpora for split in (c.train, c.val, c.test))]):
        refuse_overwriting(dataset, *(study.folder / name for name in _OUTPUTS))
    _claim(study, overwrite)
    count, seconds = estimate(sweeps, runs)
    if count:
        log.info(
            "%d captioners to train at the %s scale: about %d minutes, besides encoding and scoring",
            count,
            scale,
            max(1, seconds / 60),
        )
    described = {"data": corpus.train.label, "training_images": corpus.train.image_count} | asdict(setup)
    results = {}
    for name in names:
        log.info("Running %s", name)
        with recording(study.folder / "models"):
            if name == "cleaning":
                result = CleaningStudy(study, scale, sweeps.seeds).result()
            elif to_clean:
                result = RealFaultsStudy(study, to_clean, sweeps.seeds).result()
            elif name == "fine-tuning":
                result = FineTuningStudy(study, locate(from_), scale, sweeps.seeds).result()
            else:
                result = SWEEPS[name](sweeps) if name in SWEEPS else EXPERIMENTS[name](study)
        results[name] = {"version": FORMAT_VERSION} | asdict(result)
        write_json(study.folder / f"{name}.json", results[name])
        files = {each: study.folder / f"{each}.json" for each in _NAMES}
        so_far = {each: read_json(path) for each, path in files.items() if path.exists()}
        write_text(study.folder / "index.html", render_page(described, so_far))
    return results


def _holds_rollout_models(folder: Path) -> bool:
    """A folder that release 0.1.0 began goes on with that release's NIC, so its rows stay comparable."""
    marker = folder / "setup.json"
    stored = read_json(marker) if marker.exists() else None
    return isinstance(stored, dict) and stored.get("nic_rollouts", any(folder.glob("models/*-nic-*")))


def _precision_of(folder: Path, overwrite: bool) -> str | None:
    """A folder with models goes on with their features, on any device."""
    marker = folder / "setup.json"
    stored = read_json(marker) if not overwrite and marker.exists() else None
    return (
        stored.get("precision")
        if isinstance(stored, dict) and any(folder.glob("models/*/*.safetensors"))
        else None
    )


def _claim(study: Study, overwrite: bool) -> None:
    """Models are found again by their names, so a folder serves one dataset and one setup."""
    marker, models = study.folder / "setup.json", study.folder / "models"
    wanted = {"version": FORMAT_VERSION, "data": study.corpus.fingerprint()} | asdict(study.setup)
    wanted["precision"] = study.precision
    stored = read_json(marker) if marker.exists() else None
    added_since_release = {"learning_rate": None, "nic_rollouts": study.setup.nic_rollouts}
    if not (isinstance(stored, dict) and stored.keys() >= {"version", "data", "weak_backbone"}):
        # Nothing here is ours to remove, and a model found by its name would be taken for ours.
        refuse_existing_in(study.folder, overwrite, dict.fromkeys(_OUTPUTS, lambda _: False))
    elif (stored := added_since_release | stored) != wanted or overwrite:
        if not overwrite and any(models.glob("*/*.safetensors")):
            changed = next((name for name in wanted if stored.get(name) != wanted[name]), "version")
            raise InputError(
                f"{study.folder} holds a run with another {changed.replace('_', ' ')}. "
                "Choose another --out, or pass --overwrite."
            )
        refuse_existing(models, overwrite=True)
        if models.exists():
            shutil.rmtree(models)
        for name in _NAMES:
            for suffix in (".json", ".png"):
                (study.folder / (name + suffix)).unlink(missing_ok=True)
    write_json(marker, wanted)
