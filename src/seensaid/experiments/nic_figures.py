"""Figures 4 and 5 of Fu et al. 2024."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import mannwhitneyu

from seensaid.base.errors import InputError
from seensaid.base.files import read_json
from seensaid.experiments.nic_scores import score_runs
from seensaid.experiments.nic_study import NicStudy, Run
from seensaid.experiments.nic_tables import STAGES
from seensaid.experiments.results import Result, Row, Table, save_figure

RATIOS = (0.2, 0.4, 0.6, 0.8)
METHODS = ("plain", "nic", "robust")


class NoiseRatios:
    runs = tuple(
        Run("uniform", ratio, method=method, self_critical=second)
        for ratio, method in [(0, "plain"), *((ratio, method) for ratio in RATIOS for method in METHODS)]
        for second in (False, True)
    )

    def __call__(self, study: NicStudy) -> Result:
        scores, notes = score_runs(study, self.runs)
        figure, tables = Figure(figsize=(11, 4), layout="constrained"), []
        for panel, stage in zip(figure.subplots(1, 2, sharey=True), STAGES, strict=True):
            runs = [run for run in self.runs if run.self_critical == (stage == STAGES[1])]
            tables.append(
                Table(stage, [Row(f"{run.ratio:.0%} shuffled, {run.method}", scores[run]) for run in runs])
            )
            cider = {run: scores[run]["CIDEr"] or 0 for run in runs}
            panel.axhline(cider[runs[0]], color="black", linestyle="--", label="plain, clean captions")
            for method in METHODS:
                panel.plot(
                    RATIOS, [cider[run] for run in runs[1:] if run.method == method], "o-", label=method
                )
            panel.set(title=stage, xlabel="captions shuffled", ylabel="CIDEr", xticks=RATIOS)
            panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.set_ylim(bottom=0)
        panel.legend()
        return Result(
            title="Fu et al., Figure 4: the share of noise",
            claim="NIC leads at every share of noise, and at 20% comes close to training on clean captions.",
            tables=tables,
            notes=notes,
            figure=save_figure(figure, study.study.folder / "nic-figure4.png"),
        )


class NoisyWords:
    runs = (Run("uniform", 0.8, method="nic"), *(Run("asymmetric", ratio, method="nic") for ratio in RATIOS))

    def __call__(self, study: NicStudy) -> Result:
        records = [_recorded(study, self.runs[0], seed) for seed in study.seeds]
        figure = Figure(figsize=(13, 3.6), layout="constrained")
        *histograms, lines = figure.subplots(1, 3)
        stages = {"early": "after the first epoch", "late": "after the last epoch"}
        for panel, (stage, title) in zip(histograms, stages.items(), strict=True):
            kinds = {
                kind: np.concatenate([seed[stage][kind] for seed in records]) for kind in ("clean", "noisy")
            }
            bins = np.histogram_bin_edges(np.concatenate(list(kinds.values())), 40).tolist()
            for kind, values in kinds.items():
                panel.hist(values, bins, density=True, alpha=0.6, label=f"{kind} words")
            panel.set(title=f"80% shuffled, {title}", xlabel="ε", yticks=[])
            panel.legend()
        uniform = [Row(title, word_separation(study, self.runs[0], stage)) for stage, title in stages.items()]
        asymmetric = [
            Row(f"{run.ratio:.0%} swapped", word_separation(study, run, "late")) for run in self.runs[1:]
        ]
        for column in ("accuracy", "F1"):
            lines.plot(RATIOS, np.array([row.ours[column] for row in asymmetric]), "o-", label=column)
        lines.axhline(0.5, color="black", linestyle="--", label="chance")
        lines.set(title="Asymmetric noise", xlabel="captions swapped", xticks=RATIOS, ylim=(0, 1))
        lines.xaxis.set_major_formatter(PercentFormatter(1))
        lines.legend()
        return Result(
            title="Fu et al., Figure 5: finding noisy words",
            claim="As training goes on, ε sets clean words apart from noisy ones, at every share of noise.",
            tables=[
                Table("80% shuffled", uniform),
                Table("Asymmetric noise, after the last epoch", asymmetric),
            ],
            notes=[
                "A noisy word is a content word of a swapped caption that none of the image's own captions "
                "has. Clean and noisy words weigh the same, so chance is 50. The cut is halfway between "
                f"their medians. {study.scale.capitalize()} scale."
            ],
            figure=save_figure(figure, study.study.folder / "nic-figure5.png"),
        )


def _recorded(study: NicStudy, run: Run, seed: int) -> dict[str, dict[str, list[float]]]:
    study.model(run, seed)
    record = read_json(study.word_scores(run, seed))
    if not all(record["late"].values()):
        raise InputError(
            f"{study.study.corpus.train.label} gives no clean or no noisy words. Use more varied captions."
        )
    return dict(record)


def word_separation(study: NicStudy, run: Run, stage: str) -> dict[str, float | None]:
    """The mean over the seeds of `separation`, at the stage `early` or `late`."""
    seeds = [_recorded(study, run, seed) for seed in study.seeds]
    each = [separation(*(np.array(seed[stage][kind]) for kind in ("clean", "noisy"))) for seed in seeds]
    return {name: float(np.mean([figures[name] for figures in each])) for name in each[0]}


def separation(clean: np.ndarray, noisy: np.ndarray) -> dict[str, float]:
    """How well a low ε finds the noisy words, as if there were as many of each kind."""
    cut = (np.median(clean) + np.median(noisy)) / 2
    found, false = (noisy < cut).mean(), (clean < cut).mean()
    return {
        "AUROC": float(mannwhitneyu(clean, noisy, method="asymptotic").statistic) / (len(clean) * len(noisy)),
        "accuracy": (found + 1 - false) / 2,
        "F1": 2 * found / (1 + found + false),
    }


figure4, figure5 = NoiseRatios(), NoisyWords()
