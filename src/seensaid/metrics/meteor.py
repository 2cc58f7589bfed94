"""METEOR 1.5 for English. The official program aligns the words, and its counts are summed here."""

from __future__ import annotations

import numpy as np

from seensaid.metrics.corpus import Corpus
from seensaid.metrics.java import NotComputedError, run_jar, shipped_file
from seensaid.metrics.statistics import Statistics, ratio

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase

# The program's columns. Each pair is (candidate, reference). Each stage has a pair for content words,
# then a pair for function words.
_WORDS, _FUNCTION_WORDS, _STAGES, _CHUNKS, _MATCHED = (
    slice(0, 2),
    slice(2, 4),
    slice(4, 20),
    20,
    slice(21, 23),
)
_COLUMNS = 23

_FIX = "Put Java 8 or later on the PATH, with 2 GB of memory free."


def meteor(corpus: Corpus) -> Statistics:
    requests = "".join(
        " ||| ".join(["SCORE", *map(" ".join, references), " ".join(candidate)]) + "\n"
        for candidate, references in zip(corpus.candidates, corpus.references, strict=True)
    )
    jar, arguments = shipped_file("meteor/meteor-1.5.jar"), ["-", "-", "-stdio", "-l", "en", "-norm"]
    answers = run_jar(jar, arguments, heap="2G", images=len(corpus), fix=_FIX, stdin=requests)
    try:
        rows = np.array(answers.split(), dtype=float).reshape(len(corpus), _COLUMNS)
    except ValueError as error:
        raise NotComputedError(f"{jar.name} did not answer for every image. {_FIX}") from error
    # A full match in one chunk is not fragmented at all.
    rows[(rows[:, _MATCHED] == rows[:, _WORDS]).all(axis=1) & (rows[:, _CHUNKS] == 1), _CHUNKS] = 0
    return Statistics(rows, _formula)


def _formula(sums: np.ndarray) -> np.ndarray:
    stages = sums[..., _STAGES].reshape(*sums.shape[:-1], len(STAGE_WEIGHTS), 2, 2)
    matched = np.einsum("...skp,s,k->...p", stages, STAGE_WEIGHTS, [DELTA, 1 - DELTA])
    function_words = sums[..., _FUNCTION_WORDS]
    lengths = DELTA * (sums[..., _WORDS] - function_words) + (1 - DELTA) * function_words
    precision, recall = np.moveaxis(ratio(matched, lengths), -1, 0)
    f_mean = ratio(precision * recall, ALPHA * precision + (1 - ALPHA) * recall)
    fragmentation = ratio(sums[..., _CHUNKS], sums[..., _MATCHED].mean(axis=-1))
    return f_mean * (1 - GAMMA * fragmentation**BETA)
