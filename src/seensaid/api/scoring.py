"""Scores candidate captions against the captions of a dataset."""

from __future__ import annotations

from pathlib import Path
from typing import Unpack

from seensaid.base.files import StrPath
from seensaid.base.signatures import with_keywords
from seensaid.data import DataSource, ReadArguments, ReadOptions, read_dataset
from seensaid.metrics import read_candidates
from seensaid.metrics.results import Scores
from seensaid.metrics.scoring import ScoreSettings, score_captions


@with_keywords(ReadArguments)
def score(
    candidates: StrPath,
    references: DataSource,
    *,
    meteor: bool = False,
    spice: bool = False,
    intervals: bool = False,
    baseline: StrPath | None = None,
    per_image: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    **read_arguments: Unpack[ReadArguments],
) -> Scores:
    """Score a file of COCO results, or of the lines that `caption` prints, against any dataset.

    The result holds `bleu1` to `bleu4`, `rouge_l` and `cider` on pycocoevalcap's scale (high is good), the
    number of `images` scored, and a `signature`. `meteor` and `spice` add those scores; one that cannot run
    is None, with the cause under `not_computed`. `intervals` adds 95% bootstrap intervals, `baseline` a
    paired test against another file of candidates, and `per_image` each image's scores. Intervals and tests
    take `resamples` random draws from `seed`.
    """
    settings = ScoreSettings(
        meteor=meteor, spice=spice, intervals=intervals, per_image=per_image, resamples=resamples, seed=seed
    )
    options = ReadOptions(**read_arguments)
    dataset = read_dataset(references, options)
    dataset.require_captions()  # Before the candidates, whose errors would mislead if this is the wrong file.
    ids, names = dataset.image_ids.to_pylist(), dataset.image_names.to_pylist()
    captions = read_candidates(Path(candidates), ids, names, options.encoding)
    compared = None if baseline is None else read_candidates(Path(baseline), ids, names, options.encoding)
    return score_captions(captions, dataset, settings, baseline=compared)
