"""Fit the combiner of the word check, src/seensaid/auditing/claims/combiner.json.

    python scripts/calibrate_claims.py COCO --labelled FILE... [--scripted FILE...] [--own-tags FILE]

COCO is a folder with captions_val.json and objects_val.json, in which errors are planted. Each labelled FILE
has JSON lines of `file_name`, `caption`, and `correct` or the wrong `spans`, with any `unclear` ones.
So has each of --scripted, whose errors a script made.
The lines of --own-tags have `file_name` and `tags`, as a picture's owner wrote them.
"""

from __future__ import annotations

import argparse
import json
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from claim_examples import TRUE, UNKNOWN, Examples
from logistic import Design, fit_logistic, fit_softmax, minimise, noisy_or_loss
from planting import Planter, Row, with_foreign
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from seensaid.api.hardware import Hardware
from seensaid.auditing.claims import calibration
from seensaid.auditing.claims.calibration import Combiner, probabilities
from seensaid.auditing.claims.claim import KINDS, Term
from seensaid.auditing.claims.features import evidence_features, wording_features
from seensaid.auditing.claims.scorers.word_logits import WordLogits
from seensaid.auditing.claims.scoring import logits_by_pair
from seensaid.auditing.claims.shift import SHIFT_DEVIATION
from seensaid.auditing.claims.table import Evidence
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.regression import Regression
from seensaid.auditing.verdict import CAUSES, CauseFeatures
from seensaid.base import defaults
from seensaid.base.progress import log
from seensaid.data.objects import Objects

FEATURES_OF = {
    "similarity": ("similarity", "sentence cosine", "whole", "whole contrast", "likeness", "captions"),
    "head": ("head", "cell", "mention", "mention contrast"),
    "vqa": ("vqa", "answer", "sentence answer", "noun answer", "use answer", "open answer"),
}
SOURCE_SETS = ("similarity", "similarity+head", "vqa", "similarity+vqa", "similarity+head+vqa")
# A kind is judged where the evidence alone ranks its wrong claims this well (AUROC).
LEAST_AUROC = 0.62
PRECISION_OF_UNSAID = 0.75
OWN_TAG_LISTS = 400
LEAST_POOR_FIT = 0.01
# A word that a script swapped in is less plausible than a real error, and would teach the wrong weights.
PLANTED_WEIGHT = 0.25
VAGUE, WRONG_WORD, MISMATCHED = range(len(CAUSES))

Chooser = Callable[[Examples], np.ndarray]
"""Which of a set's pairs to fit on."""


class Corpus(NamedTuple):
    sets: list[Examples]
    complete: Examples
    """True captions of images whose objects are labelled."""
    objects: Objects


def only(evidence: Evidence, sources: str, without: Collection[str] = ()) -> Evidence:
    names = {name for source in sources.split("+") if source for name in FEATURES_OF[source]}
    return {name: values for name, values in evidence.items() if name in names and name not in without}


def joined(parts: Sequence[Mapping[str, np.ndarray]]) -> Evidence:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def has(features: Evidence, sources: str) -> np.ndarray:
    return np.all([~np.isnan(features[name]) for name in sources.split("+")], axis=0)


def fit_claims(sets: Sequence[Examples], choose: Chooser, without: Collection[str]) -> Combiner:
    """Each set has a shift of its own, which all the regressions share."""
    owners = np.concatenate([np.full(len(each.table), number) for number, each in enumerate(sets)])
    bags = np.concatenate([np.where(choose(each)[each.table.pairs], each.bags, UNKNOWN) for each in sets])
    bags = np.where(bags >= 0, bags * len(sets) + owners, bags)
    wording = joined(
        [{k: v for k, v in wording_features(each.table).items() if k not in without} for each in sets]
    )
    kinds, evidence = (
        np.concatenate([each.table.kinds for each in sets]),
        joined([each.evidence for each in sets]),
    )
    chosen, designs = {"": bags != UNKNOWN}, {}
    chosen |= {
        sources: rows for sources in SOURCE_SETS if (rows := chosen[""] & has(evidence, sources)).any()
    }
    for sources, rows in chosen.items():
        own = joined([evidence_features(each.table, only(each.evidence, sources, without)) for each in sets])
        designs[sources] = Design(wording | own, rows)
    weights = np.array([PLANTED_WEIGHT if each.name.startswith("scripted") else 1.0 for each in sets])[owners]
    shifts = torch.zeros(len(sets), dtype=torch.float64, requires_grad=True)

    def loss() -> torch.Tensor:
        total = len(designs) * (shifts / SHIFT_DEVIATION).square().sum() / 2
        for sources, design in designs.items():
            rows = chosen[sources]
            logits = design.logits()[:, 0] + shifts[owners[rows]]
            total = total + noisy_or_loss(logits, bags[rows], weights[rows]) + design.penalty()
        return total

    minimise(loss, [shifts, *(design.weights for design in designs.values())])
    # A statement's evidence is on its whole sentence, and not only on what the other claims leave.
    sentences = np.concatenate([each.table.sentences for each in sets]) * len(sets) + owners
    ranked = np.where((kinds == KINDS.index("statement")) & np.isin(sentences, sentences[bags >= 0]), 0, bags)
    priors, judged = np.zeros(len(bags)), {}
    priors[chosen[""]] = designs[""].logits().detach().numpy()[:, 0]
    for sources in list(designs)[1:]:
        rows = chosen[sources]
        ratios = designs[sources].logits().detach().numpy()[:, 0] - priors[rows]
        judged[sources] = [
            kind
            for n, kind in enumerate(KINDS)
            if _auroc(ratios[kinds[rows] == n], ranked[rows][kinds[rows] == n]) >= LEAST_AUROC
        ]
    fullest = list(designs)[-1]
    rows = chosen[fullest]
    logits = (designs[fullest].logits()[:, 0] + shifts[owners[rows]]).detach().numpy()
    is_marked = np.concatenate(
        [[each.rows[pair].get("spans") is not None for pair in each.table.pairs] for each in sets]
    )[rows]
    return Combiner(
        independence=fit_independence(
            logits[is_marked], sentences[rows][is_marked], bags[rows][is_marked], weights[rows][is_marked]
        ),
        prior=designs.pop("").regression(),
        claims={sources: design.regression() for sources, design in designs.items()},
        kinds=judged,
        unsaid={},
        seen={},
        listed_from=1.0,
        causes={},
    )


def fit_independence(
    logits: np.ndarray, sentences: np.ndarray, bags: np.ndarray, weights: np.ndarray
) -> float:
    """By the likelihood of whole sentences being true or false."""
    _, firsts, members = np.unique(sentences, return_index=True, return_inverse=True)
    log_true, worst = log_expit(-logits), np.zeros(len(firsts))
    np.minimum.at(worst, members, log_true)
    others, is_false = np.bincount(members, log_true) - worst, np.bincount(members, bags >= 0) > 0

    def loss(independence: float) -> float:
        all_true = worst + independence * others
        return -weights[firsts] @ np.where(is_false, np.log(-np.expm1(all_true)), all_true)

    return round(float(minimize_scalar(loss, bounds=(0, 1)).x), 2)


def _auroc(ratios: np.ndarray, bags: np.ndarray) -> float:
    wrong, true = ratios[bags >= 0], np.sort(ratios[bags == TRUE])
    return float(np.searchsorted(true, wrong).mean() / len(true)) if len(wrong) and len(true) else 0.0


def fit_causes(sets: Sequence[Examples], choose: Chooser, combiner: Combiner) -> dict[str, list[Regression]]:
    """On the pairs that fit badly, with their claims as the backbone, the verifier and nobody read them."""
    parts, causes, weights = [], [], []
    for each in sets:
        cause = np.array([_cause(row) for row in each.rows])
        for sources in ("similarity+head+vqa", "similarity+head", ""):
            logits = combiner.wrong_logits(each.table, only(each.evidence, sources))[0]
            parts.append(
                CauseFeatures.of(
                    each.fit, each.cosines, logits_by_pair(each.table, logits, each.is_read & bool(sources))
                )
            )
            # Where no word can be blamed, a caption that the picture speaks against is mismatched.
            causes.append(np.where((parts[-1].forms != "claims") & (cause == WRONG_WORD), MISMATCHED, cause))
            weights.append(np.nan_to_num(1 - each.fit) * choose(each) * (cause >= 0) / (2 if sources else 1))
    features, forms = (
        joined([each.features for each in parts]),
        np.concatenate([each.forms for each in parts]),
    )
    causes, weights = np.concatenate(causes), np.concatenate(weights)
    fitted, is_poor_fit = {}, weights > LEAST_POOR_FIT
    for form in np.unique(forms[is_poor_fit]).tolist():
        # The fitted logits are for equal shares, since each dataset's own shares are added later.
        peers = is_poor_fit & ((forms == "unread") == (form == "unread"))
        shares = np.log(
            np.bincount(causes[peers], weights[peers], len(CAUSES)).clip(min=weights[peers].sum() / 20)
        )
        fitted[form] = fit_softmax(features, is_poor_fit & (forms == form), causes, weights, shares)
    return fitted


def _cause(row: Row) -> int:
    if "foreign" in row and (row["foreign"] or "spans" not in row):
        return MISMATCHED if row["foreign"] else VAGUE
    if row.get("spans"):
        return WRONG_WORD
    return VAGUE if row.get("correct", True) else -1


def fit_presence(corpus: Corpus, combiner: Combiner, without: Collection[str]) -> Combiner:
    """On the words that name a labelled class: all of them for `seen`, and the candidates for `unsaid`."""
    complete, objects, candidates = corpus.complete, corpus.objects, corpus.complete.candidates
    class_of = {Term(name, "object").concept.senses[:1] or name: n for n, name in enumerate(objects.classes)}

    def classes(terms: Sequence[Term]) -> np.ndarray:
        return np.array([class_of.get(each.concept.senses[:1] or each.word, -1) for each in terms], int)

    numbers = dict(zip(complete.images, (row["number"] for row in complete.rows), strict=True))
    present = objects.present[[numbers[image] for image in range(len(numbers))]]
    named = np.flatnonzero(classes(complete.terms) >= 0)
    logits = WordLogits(*(each[:, named] for each in complete.logits))
    seen = _fit_each(logits.evidence(), present[:, classes(complete.terms)[named]].ravel(), without)

    rows = np.flatnonzero(classes(candidates.terms) >= 0)
    evidence = candidates.evidence | {"answer": complete.answers, "vqa": complete.answers * 0}
    evidence = {name: values[rows] for name, values in evidence.items()}
    is_there = present[candidates.images[rows], classes(candidates.terms)[rows]]
    unsaid = _fit_each(evidence, is_there, without)
    chances = probabilities(unsaid, evidence)
    order = np.argsort(-chances)
    precision = is_there[order].cumsum() / np.arange(1, len(rows) + 1)
    listed_from = float(chances[order][precision >= PRECISION_OF_UNSAID].min(initial=0.9))
    return replace(combiner, seen=seen, unsaid=unsaid, listed_from=round(listed_from, 2))


def _fit_each(evidence: Evidence, labels: np.ndarray, without: Collection[str]) -> dict[str, Regression]:
    return {
        sources: fit_logistic(only(evidence, sources, without), rows, labels)
        for sources in SOURCE_SETS
        if "similarity" in sources
        and evidence.keys() >= set(sources.split("+"))
        and (rows := has(evidence, sources)).any()
    }


def fit_combiner(corpus: Corpus, choose: Chooser | None = None, without: Collection[str] = ()) -> Combiner:
    """`without` names features to leave out, for an ablation."""
    choose = choose or (lambda each: np.ones(len(each.rows), bool))
    combiner = fit_presence(corpus, fit_claims(corpus.sets, choose, without), without)
    return replace(combiner, causes=fit_causes(corpus.sets, choose, combiner))


def read_rows(path: Path) -> list[Row]:
    rows = map(json.loads, path.read_bytes().splitlines())
    return [
        row | {"image": str(path.parent / row["file_name"]), "caption": row.get("tags") or row.get("caption")}
        for row in rows
    ]


def gather(arguments: argparse.Namespace) -> Corpus:
    options, rng = CheckOptions(verifier=arguments.verifier, thorough=True), np.random.default_rng(0)
    context = Hardware(device="auto", cache=None).new_context(options, arguments.backbone)
    planter = Planter(arguments.coco / "captions_val.json", arguments.coco / "objects_val.json", rng)
    sets = {f"{path.parent.name} {path.stem}": read_rows(path) for path in arguments.labelled}
    sets |= {f"scripted {path.stem}": read_rows(path) for path in arguments.scripted}
    sets |= {f"scripted words {n}": list(planter.words(n)) for n in range(2)}
    sets |= {"scripted tags": list(planter.tags())} | {
        f"foreign {n}": list(planter.foreign(n)) for n in range(2)
    }
    if arguments.own_tags:
        sets["own tags"] = with_foreign(read_rows(arguments.own_tags)[:OWN_TAG_LISTS], rng)
    sets["scripted scenes"] = list(planter.scenes())
    found = []
    for name, rows in (sets | {"complete": list(planter.true())}).items():
        log.info("Gathering evidence on %s", name)
        found += [Examples.gather(name, rows, context, name == "complete")] if rows else []
    return Corpus(found[:-1], found[-1], planter.objects)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("coco", type=Path)
    parser.add_argument("--labelled", type=Path, nargs="*", default=[])
    parser.add_argument("--scripted", type=Path, nargs="*", default=[])
    parser.add_argument("--own-tags", type=Path)
    parser.add_argument("--backbone", default=defaults.BACKBONE)
    parser.add_argument("--verifier", default=defaults.VERIFIER)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("seensaid").setLevel(logging.INFO)
    return parser


def save(combiner: Combiner, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(combiner), indent=0) + b"\n")


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--out", type=Path, default=calibration.PATH)
    arguments = parser.parse_args()
    save(fit_combiner(gather(arguments)), arguments.out)
