"""Fit how far a verifier's answers move the word check's scores, into src/seensaid/auditing/verifiers/.

    python scripts/calibrate_verifier.py FOLDER [--images N] [--verifier NAME] [--verifier-url URL]

FOLDER holds captions_train.json and objects_train.json in COCO's formats. Errors are planted in the captions
of its last images, and the claims that the word check doubts are put to the verifier, as in an audit.
"""

from __future__ import annotations

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from planting import Planted, Planter
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from seensaid.auditing.batch import Batch
from seensaid.auditing.context import Context
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.pipeline import Pipeline
from seensaid.auditing.registry import checks_for
from seensaid.auditing.verifiers.questions import answers_for, question_about
from seensaid.auditing.verifiers.weights import Line, VerifierWeights, bounded
from seensaid.auditing.words.claims import KINDS
from seensaid.base import defaults
from seensaid.data import read_dataset
from seensaid.data.objects import read_objects
from seensaid.features import Encoder
from seensaid.training.encoded import EncodedPairs
from seensaid.vlm import CachedModel, ModelChoice

# The form of the captions, the share with an error, and the number for each image.
CUTS = [("first", 0.5, 2), ("paragraph", 0.7, 1)]
# The standard deviations of a kind's slope and intercept around the shared ones.
KIND_SPREAD = np.array([0.25, 0.5])
# With the slopes that a small model gets, no answer can blame a claim that is less doubted.
DOUBTED_FROM = 0.03
FOLDS = 5


class Example(NamedTuple):
    image: int
    kind: str
    wrong: float
    yes_log_odds: float
    is_wrong: bool


def examples_of(
    context: Context, verifier: CachedModel, pairs: EncodedPairs, planted: list[Planted]
) -> list[Example]:
    checks = checks_for(["wrong_word"], context)
    batch = Batch(context, pairs.dataset, pairs.features)
    batch.columns |= Pipeline.fit(context, pairs.dataset, pairs.features, checks)[1].columns
    rows = zip(
        batch.images.tolist(),
        batch.columns["claims"],
        answers_for(verifier, batch, DOUBTED_FROM),
        planted,
        strict=True,
    )
    return [
        Example(image, claim.kind, claim.wrong, answers[question], claim.start <= error.position < claim.end)
        for image, claims, answers, error in rows
        for claim in claims
        if (question := question_about(claim)) in answers
    ]


def fit(verifier: str, examples: list[Example]) -> VerifierWeights:
    """Logistic regression with the first score as an offset, and a Gaussian prior on each kind's line."""
    _, kinds, wrong, yes, is_wrong = map(np.array, zip(*examples, strict=True))
    (prior, no), kind_of = bounded(wrong, yes), [KINDS.index(kind) for kind in kinds]

    def loss(flat: np.ndarray) -> float:
        shared, departures = flat[:2], flat[2:].reshape(-1, 2)
        slopes, intercepts = (shared + departures)[kind_of].T
        logits = prior + slopes * no + intercepts
        return (np.logaddexp(0, logits) - is_wrong * logits).sum() + (
            (departures / KIND_SPREAD) ** 2
        ).sum() / 2

    shared, *departures = minimize(loss, np.zeros(2 + 2 * len(KINDS))).x.reshape(-1, 2)
    lines = {
        kind: Line(*(shared + each).round(3).tolist()) for kind, each in zip(KINDS, departures, strict=True)
    }
    return VerifierWeights(
        verifier=verifier, doubted_from=DOUBTED_FROM, shared=Line(*shared.round(3).tolist()), by_kind=lines
    )


def report(verifier: str, examples: list[Example]) -> None:
    """Each image's claims are revised with weights that were fitted on other images."""
    folds = [fit(verifier, [each for each in examples if each.image % FOLDS != n]) for n in range(FOLDS)]
    images, kinds, wrong, yes, is_wrong = map(np.array, zip(*examples, strict=True))
    both = [
        folds[image % FOLDS].revised(*claim) for image, *claim in zip(images, kinds, wrong, yes, strict=True)
    ]
    print(f"{len(examples)} doubted claims, of which {is_wrong.sum()} are wrong")
    for name, scores in {"word check": wrong, "verifier": expit(-yes), "both": np.array(both)}.items():
        found, alarms = ((scores > 0.5)[is_wrong == each].sum() for each in (True, False))
        print(
            f"{name:11} AUROC {roc_auc_score(is_wrong, scores):.3f}  "
            f"log loss {log_loss(is_wrong, scores):.3f}  found {found}  false alarms {alarms}"
        )


def gather(folder: Path, images: int, verifier: CachedModel) -> list[Example]:
    context = Context(options=CheckOptions(), encoder=Encoder(defaults.BACKBONE))
    train = read_dataset(folder / "captions_train.json")
    last = train.take(train.image_index >= train.image_count - images)
    pairs = EncodedPairs.encode(context.encoder, last, grid=True)
    objects = read_objects(folder / "objects_train.json", pairs.dataset)
    planter = Planter(pairs, objects, context.calibration.reference, np.random.default_rng(0))
    context, everything = (
        replace(context, options=CheckOptions(thorough=True)),
        np.arange(len(pairs.features)),
    )
    return [
        example
        for form, share, captions in CUTS
        for example in examples_of(context, verifier, *planter.cut(form, everything, share, captions))
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=120)
    parser.add_argument("--verifier")
    parser.add_argument("--verifier-url")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    model = ModelChoice(name=arguments.verifier, url=arguments.verifier_url).open()
    gathered = gather(arguments.folder, arguments.images, model)
    report(model.model.name, gathered)
    fit(model.model.name, gathered).save()
