"""Audit labelled sets with combiners that were not fitted on them, and write the findings to be graded.

    python benchmarks/claims.py COCO --labelled FILE... --own-tags FILE --out DIR [--ablate]

The arguments are those of `scripts/calibrate_claims.py`. DIR gets a folder for each way of auditing, with a
file of findings for each set:

    folds       five folds, split by image
    left-out    each set with a combiner of the other sets; also reliability.png
    quick       as folds, with the backbone alone
    cosine      the raw cosine, as `match`
    verifier    the verifier's answer on each whole sentence, as `match`
    without-*   with --ablate: as folds, with some evidence left out
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from calibrate_claims import FEATURES_OF, Corpus, argument_parser, fit_combiner, gather, only
from claim_examples import Examples

from seensaid.auditing.claims.calibration import Combiner
from seensaid.auditing.claims.findings import finding_columns
from seensaid.auditing.claims.scoring import logits_by_pair
from seensaid.auditing.claims.shift import fit_shift, highest_shift
from seensaid.auditing.verdict import CauseFeatures, Causes, fit_shares, refuted_pairs, verdict_columns
from seensaid.base.files import write_json_lines

FOLDS = 5
ALL_SOURCES = "similarity+head+vqa"
ABLATIONS = {
    "head": FEATURES_OF["head"][1:],
    "backbone": (*FEATURES_OF["similarity"][1:], *FEATURES_OF["head"][1:]),
    "sentence-cosine": ("sentence cosine",),
    "contrasts": ("whole contrast", "mention contrast"),
    "sentence-answer": ("sentence answer",),
    "neighbours": ("noun answer", "use answer"),
    "open-answer": ("open answer",),
}
PEER_FALSE_ALARMS = 0.05


def fold_of(examples: Examples) -> np.ndarray:
    return np.ascontiguousarray(examples.keys).view("<u8")[::2] % FOLDS


def fold_combiners(corpus: Corpus, without: Collection[str] = ()) -> list[Combiner]:
    return [fit_combiner(corpus, lambda each, n=n: fold_of(each) != n, without) for n in range(FOLDS)]


def audited(examples: Examples, combiners: Sequence[Combiner], sources: str = ALL_SOURCES) -> list[dict]:
    """As the checks `wrong_word` and `verdict` would, but each pair with its own fold's combiner."""
    table, folds = examples.table, fold_of(examples) % len(combiners)
    found = np.array([each.wrong_logits(table, only(examples.evidence, sources)) for each in combiners])
    logits, priors = found[folds[table.pairs], :, np.arange(len(table))].T
    weights = np.nan_to_num(examples.fit, nan=1.0)[table.pairs]
    shift = fit_shift(logits, priors, weights, highest_shift(is_verified="vqa" in sources))
    columns = finding_columns(table, expit(logits + shift), {}, combiners[0].independence)
    features = CauseFeatures.of(
        examples.fit, examples.cosines, logits_by_pair(table, logits, examples.is_read)
    )
    by_cause = np.array([features.logits(each) for each in combiners])[folds, np.arange(len(folds))]
    shares = fit_shares(by_cause, np.nan_to_num(1 - examples.fit))
    flags = verdict_columns(
        Causes.of(by_cause, 1 - examples.fit, shares), refuted_pairs(table, logits, priors, shift)
    )
    return [
        {name: values[pair] for name, values in columns.items()}
        | _finding(
            examples,
            pair,
            flags["match"][pair],
            [name for name in ("mismatched", "wrong_word") if flags[name][pair]],
        )
        | {"warnings": ["vague"] * bool(flags["vague"][pair]), "shift": shift}
        for pair in range(len(folds))
    ]


def by_peer(
    examples: Examples, scores: np.ndarray, sentences: Sequence[list[dict]] | None = None
) -> list[dict]:
    """Cut where it has few false alarms, with the answers in view."""
    is_true = np.array(
        [row["correct"] if row.get("correct") is not None else not row.get("spans") for row in examples.rows]
    )
    cut = np.quantile(scores[is_true], PEER_FALSE_ALARMS)
    return [
        _finding(examples, pair, score, ["mismatched"] * bool(score < cut))
        | {"words": [], "sentences": sentences[pair] if sentences else [], "warnings": []}
        for pair, score in enumerate(scores)
    ]


def by_verifier(examples: Examples) -> list[dict]:
    table = examples.table
    wrong = np.where(table.is_of("statement"), expit(-examples.evidence["answer"]), np.nan)
    sentences = finding_columns(table, wrong, {}, 1)["sentences"]
    worst = [
        min((each["reliability"] for each in own if each["reliability"] is not None), default=0.5)
        for own in sentences
    ]
    return by_peer(examples, np.array(worst), sentences)


def _finding(examples: Examples, pair: int, match: float, issues: list[str]) -> dict:
    caption, similarity = examples.rows[pair]["caption"], float(examples.cosines[pair])
    return {
        "caption": caption,
        "match": None if np.isnan(match) else float(match),
        "similarity": similarity,
        "issues": issues,
    }


def plot_reliability(found: Sequence[tuple[Examples, list[dict]]], path: Path) -> None:
    """Of the words of the sets whose wrong words are marked."""
    from matplotlib.figure import Figure

    figure, edges = (
        Figure(figsize=(5.5, 4.5), layout="constrained"),
        np.array([0, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001]),
    )
    axes = figure.subplots()
    axes.plot([0, 1], [1, 0], color="grey", linestyle=":", label="calibrated")
    for examples, findings in found:
        words = np.array(
            [
                (word["reliability"], _touches(word, row["spans"]))
                for row, finding in zip(examples.rows, findings, strict=True)
                if row.get("spans") is not None
                for word in finding["words"]
                if word["reliability"] is not None and not _touches(word, row.get("unclear", ()))
            ]
        ).reshape(-1, 2)
        bins = np.digitize(words[:, 0], edges) - 1
        counts = np.bincount(bins, minlength=len(edges) - 1)
        if words[:, 1].any():
            means = [
                np.bincount(bins, each, len(counts))[counts >= 10] / counts[counts >= 10] for each in words.T
            ]
            axes.plot(*means, marker="o", label=examples.name)
            print(
                examples.name,
                "reliability, share wrong, words:",
                *zip(*np.round(means, 2).tolist(), counts[counts >= 10].tolist(), strict=True),
            )
    axes.set(
        xlabel="reliability",
        ylabel="share of the words that are wrong",
        title="Each set, left out of the fit",
    )
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def _touches(word: dict, spans: Sequence[Sequence[int]]) -> bool:
    return any(word["start"] < end and start < word["end"] for start, end in spans)


def run(corpus: Corpus, labelled: int, out: Path, ablate: bool) -> None:
    def write(way: str, examples: Examples, findings: list[dict]) -> None:
        (out / way).mkdir(parents=True, exist_ok=True)
        write_json_lines(out / way / f"{examples.name.replace(' ', '-')}.jsonl", findings)

    sets, combiners, left_out = corpus.sets[:labelled], fold_combiners(corpus), []
    for examples in sets:
        write("folds", examples, audited(examples, combiners))
        write("quick", examples, audited(examples, combiners, "similarity+head"))
        write("cosine", examples, by_peer(examples, (1 + examples.cosines) / 2))
        write("verifier", examples, by_verifier(examples))
        others = corpus._replace(sets=[each for each in corpus.sets if each is not examples])
        left_out.append((examples, audited(examples, [fit_combiner(others)])))
        write("left-out", *left_out[-1])
    plot_reliability(left_out, out / "left-out" / "reliability.png")
    for name, without in ABLATIONS.items() if ablate else ():
        combiners = fold_combiners(corpus, without)
        for examples in sets:
            write(f"without-{name}", examples, audited(examples, combiners))


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    run(gather(arguments), len(arguments.labelled) + len(arguments.scripted), arguments.out, arguments.ablate)
