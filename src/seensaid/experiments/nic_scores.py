"""The test scores of the experiments' captioners, averaged over seeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from seensaid import metrics
from seensaid.base.files import read_json, write_json
from seensaid.base.progress import log
from seensaid.experiments.nic_study import NicStudy, Run

COLUMNS = {
    "B@1": "bleu1",
    "B@2": "bleu2",
    "B@3": "bleu3",
    "B@4": "bleu4",
    "METEOR": "meteor",
    "ROUGE-L": "rouge_l",
    "CIDEr": "cider",
    "SPICE": "spice",
}
_RESAMPLES = 1000

Scores = dict[str, float | None]


def score_runs(study: NicStudy, runs: Sequence[Run]) -> tuple[dict[Run, Scores], list[str]]:
    """Train and score what is missing. `runs` share a test set. Also gives the notes for a page."""
    models = list(product(runs, study.seeds))
    captions = [study.captions(*model) for model in models]
    references = study.data(runs[0]).test.references()
    paths = [study.folder(*model) / "test-scores.json" for model in models]
    found = [
        read_json(path) if path.exists() else _own_scores(metrics.Corpus.from_text(each, references))
        for path, each in zip(paths, captions, strict=True)
    ]
    notes = [describe(study, runs[0]), "± is half of a 95% interval over the test images."]
    for name, program in metrics.JAVA_SCORES.items():
        if not (lacking := [n for n, scores in enumerate(found) if name not in scores]):
            continue
        log.info("Computing %s", name.upper())
        # The programs are slow to start, so all the models share one call.
        together = [caption for n in lacking for caption in captions[n]]
        try:
            statistics = program(metrics.Corpus.from_text(together, references * len(lacking)))
        except metrics.NotComputedError as error:
            notes.append(f"{name.upper()}: not computed. {error}")
            continue
        for n, rows in zip(lacking, np.split(statistics.rows, len(lacking)), strict=True):
            found[n][name] = replace(statistics, rows=rows).overall()
    for path, scores in zip(paths, found, strict=True):
        write_json(path, scores)
    seeds = len(study.seeds)
    return {run: _over_seeds(found[n * seeds : (n + 1) * seeds]) for n, run in enumerate(runs)}, notes


def _own_scores(corpus: metrics.Corpus) -> dict[str, float]:
    statistics = metrics.caption_statistics(corpus)
    low, high = metrics.interval(statistics["cider"], _RESAMPLES, 0)
    return {name: each.overall() for name, each in statistics.items()} | {"margin": (high - low) / 2}


def _over_seeds(seeds: list[dict[str, float]]) -> Scores:
    means: Scores = {
        column: float(np.mean([each[name] for each in seeds]))
        if all(name in each for each in seeds)
        else None
        for column, name in (COLUMNS | {"CIDEr ±": "margin"}).items()
    }
    if len(seeds) > 1:
        means["CIDEr s.d."] = float(np.std([each["cider"] for each in seeds], ddof=1))
    return means


def describe(study: NicStudy, run: Run) -> str:
    train, _, test = study.splits(run)
    epochs = [
        study.schedule(each, 0).epochs for each in (replace(run, self_critical=False), run.second_stage())
    ]
    seeds = f"Means of {len(study.seeds)} seeds" if len(study.seeds) > 1 else "One seed"
    older = " This folder's NIC is `--nic-option rollouts`." if study.study.setup.nic_rollouts else ""
    return (
        f"{study.scale.capitalize()} scale: {train.image_count:,} training and {test.image_count:,} "
        f"test images, and {epochs[0]} epochs, then {epochs[1]} in any second stage. {seeds}.{older}"
    )
