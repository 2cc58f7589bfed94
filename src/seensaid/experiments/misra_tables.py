"""Tables 1 to 5 of Misra et al. 2016, and the same comparison with the trunk frozen and tuned."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from seensaid.experiments import gains
from seensaid.experiments.corpus import Corpus
from seensaid.experiments.results import Result, Row, Table, printed
from seensaid.experiments.study import Study, Variant
from seensaid.tagger.evaluation import PARTS_OF_SPEECH

PLAIN, LATENT, MULTI_FC, ROBUST = map(Variant, ("plain", "latent", "multi-fc", "robust"))
_PARTS = (*PARTS_OF_SPEECH, "all")
_WEAK_PLAIN, _WEAK_LATENT = Variant("plain", weak=True), Variant("latent", weak=True)
_WHOLE_PLAIN, _WHOLE_LATENT, _WHOLE_MULTI_FC = (
    Variant(v.method, "classifier") for v in (PLAIN, LATENT, MULTI_FC)
)

# A row is its label, the model, the output that is scored, and the paper's figures for each table.
# fmt: off
_TABLE_1 = (
    ("Noisy-OR", PLAIN, "said",
     "41.6 20.7 23.9 33.4 20.4 22.5 16.3 34.0", "52.7 32.8 40.5 40.3 32.2 33.0 24.6 45.8"),
    ("Noisy-OR, multi-fc", MULTI_FC, "said",
     "41.1 20.9 23.7 33.6 21.1 22.8 16.8 33.8", "51.2 32.6 40.8 41.1 31.7 33.5 27.3 45.0"),
    ("Noisy-OR, latent v", LATENT, "seen",
     "42.9 21.7 24.9 33.1 19.6 23.0 16.2 35.1", "53.6 35.4 43.3 41.3 28.0 36.0 24.4 47.2"),
    ("Noisy-OR, latent h", LATENT, "said",
     "44.3 22.3 25.8 34.4 21.8 23.6 17.3 36.3", "55.5 36.3 44.7 42.9 32.1 37.3 26.4 48.9"),
    ("Weaker network", _WEAK_PLAIN, "said",
     "33.2 16.2 20.1 30.9 16.4 19.9 14.6 27.4", "40.0 26.4 36.0 38.2 24.2 27.5 21.9 35.9"),
    ("Weaker network, latent v", _WEAK_LATENT, "seen",
     "35.6 17.7 21.9 32.4 16.9 20.7 15.2 29.4", "43.9 28.3 37.5 41.2 29.2 29.9 23.3 39.0"),
    ("Weaker network, latent h", _WEAK_LATENT, "said",
     "36.5 18.0 22.4 32.9 17.8 21.4 15.6 30.1", "45.1 28.7 38.0 41.2 32.2 31.0 24.0 40.0"),
    ("Classifier", _WHOLE_PLAIN, "said",
     "34.9 18.1 20.5 32.8 19.2 21.8 16.3 29.0", "42.5 30.4 33.9 40.5 30.4 30.7 23.8 38.2"),
    ("Classifier, multi-fc", _WHOLE_MULTI_FC, "said",
     "34.2 17.7 19.9 32.6 19.0 21.5 15.9 28.4", "41.3 27.9 32.3 39.6 29.6 31.2 22.6 36.8"),
    ("Classifier, latent v", _WHOLE_LATENT, "seen",
     "37.7 19.6 22.0 32.6 20.2 22.0 16.3 31.2", "46.3 32.9 36.8 38.9 32.3 33.1 27.0 41.5"),
    ("Classifier, latent h", _WHOLE_LATENT, "said",
     "38.7 20.1 22.6 33.8 21.2 23.0 17.5 32.0", "47.8 33.7 37.9 42.5 34.2 34.4 29.0 42.9"),
    ("seensaid's robust h", ROBUST, "said", "", ""),
)
_TABLE_4 = (
    ("Noisy-OR", PLAIN, "said", "5.7 9.2 5.2 - 3.8 8.8 6.1 5.7"),
    ("Noisy-OR, multi-fc", MULTI_FC, "said", "4.6 6.2 3.8 - 2.7 7.3 3.1 4.5"),
    ("Noisy-OR, latent v", LATENT, "seen", "9.8 15.1 8.9 - 8.3 12.4 12.4 9.8"),
    ("Noisy-OR, latent h", LATENT, "said", "11.2 15.4 9.9 - 8.2 16.3 12.5 11.2"),
    ("seensaid's robust h", ROBUST, "said", ""),
)
# fmt: on


def table1(study: Study) -> Result:
    return Result(
        title="Table 1: predicting the words of captions",
        claim="The latent model gains 2 to 5 points over its baseline; more parameters alone gain nothing.",
        tables=_word_tables(study, _TABLE_1, {"map": "mAP", "phr": "Precision at human recall"}),
        notes=["The paper's networks are VGG16, and AlexNet as the weaker one. It tunes both."],
    )


def table2(study: Study) -> Result:
    labels = study.labels()

    def measure(variant: Variant, **more: Any) -> dict[str, Any]:
        return study.evaluate(study.tagger(variant), objects=labels.test, category_words=labels.words, **more)

    ceiling = {"ceiling": study.corpus.train, "ceiling_objects": labels.train}
    plain, latent, robust = measure(PLAIN, **ceiling), measure(LATENT), measure(ROBUST, **ceiling)
    rows = [
        Row("Noisy-OR", _presence(plain), {"mAP": 0.637}),
        Row("Latent v", _presence(latent), {"mAP": 0.668}),
        Row("Latent h", {"mAP": latent["presence_map_of_said"]}, {"mAP": 0.665}),
        Row("Noisy-OR on true labels", {"mAP": plain["ceiling_map"]}, {"mAP": 0.763}),
        Row("seensaid's robust v", _presence(robust)),
        Row("seensaid's robust on true labels", {"mAP": robust["ceiling_map"]}),
    ]
    return Result(
        title="Table 2: predicting what is there",
        claim="v finds the true objects 3 points better than the baseline, and a little better than h.",
        tables=[Table(f"{plain['categories']} classes (the paper has 73)", rows)],
        notes=["Unsaid mAP counts only the images whose captions do not name the class."],
    )


def table3(study: Study) -> Result:
    variants = (
        ("Noisy-OR", PLAIN, "34.0 34.0"),
        ("Latent, relevance without the image", replace(LATENT, relevance="constant"), "34.2 34.3"),
        ("Latent, relevance with the image", LATENT, "35.1 36.3"),
    )
    rows = []
    for label, variant, paper in variants:
        figures = study.evaluate(study.tagger(variant))["parts_of_speech"]["all"]
        rows.append(Row(label, {"v": figures["seen_map"], "h": figures["said_map"]}, printed("vh", paper)))
    return Result(
        title="Table 3: conditioning relevance on the image",
        claim="Nearly all of the gain is lost when relevance does not see the image.",
        tables=[Table("Word mAP", rows)],
    )


def table4(study: Study) -> Result:
    corpus, notes = study.corpus, ["The paper's tags are from YFCC100M."]
    if study.tags:
        study = study.on(study.tags, f"tags-{study.tags.train.fingerprint()[:8]}-")
    elif not corpus.train.is_tag_list:
        study = study.on(_with_one_caption_an_image(corpus), "one-caption-")
        notes.append(
            "No --tags were given, so the words of each image's first caption stand in for its tags."
        )
    tables = _word_tables(study, _TABLE_4, {"map": f"mAP on {study.corpus.test.label}"})
    corpus = study.corpus
    if corpus.test_objects and corpus.category_words:
        truth: dict[str, Any] = {"objects": corpus.test_objects, "category_words": corpus.category_words}
        variants = {"Noisy-OR": PLAIN, "Latent v": LATENT, "seensaid's robust v": ROBUST}
        rows = [
            Row(name, _presence(study.evaluate(study.tagger(v), **truth))) for name, v in variants.items()
        ]
        tables.append(Table("Against the true objects (not in the paper)", rows))
    return Result(
        title="Table 4: predicting photographers' tags",
        claim="The latent model doubles the baseline's mAP.",
        tables=tables,
        notes=notes,
    )


def table5(study: Study) -> Result:
    columns = {"BLEU-4": "bleu4", "ROUGE-L": "rouge_l", "CIDEr": "cider"}
    variants = (
        ("Noisy-OR", PLAIN, "27.7 51.8 89.7"),
        ("Latent h", LATENT, "29.2 52.4 92.8"),
        ("seensaid's robust h", ROBUST, ""),
    )
    rows = []
    for label, variant, paper in variants:
        scores = study.evaluate(study.lstm(variant), beams=1)
        rows.append(
            Row(label, {title: scores[key] for title, key in columns.items()}, printed([*columns], paper))
        )
    return Result(
        title="Table 5: captioning from word probabilities",
        claim="An LSTM writes better captions from the latent model's probabilities, by 0.03 CIDEr.",
        tables=[Table(f"Greedy decoding, size {study.setup.size}", rows)],
    )


def tuning(study: Study) -> Result:
    """It needs no true objects for the training images, so a corpus of tags serves too."""
    corpus, rows = study.corpus, []
    words = corpus.category_words if corpus.test_objects and corpus.category_words else study.labels().words

    def measure(variant: Variant) -> dict[str, list[float]]:
        """Each figure, for each seed."""
        found = [
            seed.evaluate(seed.tagger(variant), objects=corpus.test_objects, category_words=words)
            for seed in study.by_seed()
        ]
        seeds = [{"word mAP of h": each["word_map"]} | _presence(each) for each in found]
        return {
            name: [each[name] or 0.0 for each in seeds] for name in seeds[0] if seeds[0][name] is not None
        }

    differences = []
    for trunk, relevances in (("Frozen", ("image", "size")), ("Tuned", ("image",))):
        baseline = Variant("plain", weak=True, tuned=trunk == "Tuned")
        scores = {"plain": (plain := measure(baseline))}
        for relevance in relevances:
            label = "latent" if relevance == "image" else f"latent, {relevance}"
            scores[label] = latent = measure(replace(baseline, method="latent", relevance=relevance))
            found = {name: gains.gain(latent[name], plain[name]) for name in plain if name in latent}
            for part, title in enumerate([f"{trunk}, {label}", "±"][: 1 + (study.seeds > 1)]):
                differences.append(Row(title, {name: each[part] for name, each in found.items()}))
        for label, each in scores.items():
            paper = {"word mAP of h": 0.274 if label == "plain" else 0.301} if trunk == "Tuned" else {}
            rows.append(
                Row(f"{trunk}, {label}", {name: float(np.mean(v)) for name, v in each.items()}, paper)
            )
    return Result(
        title="Tuning the trunk",
        claim="With its weaker network tuned end to end, the latent model gains 2.7 points of word mAP.",
        tables=[Table(study.setup.weak_backbone, rows), Table("Gain over plain", differences)],
        notes=[f"Means of {study.seeds} seeds.", gains.NOTE] * (study.seeds > 1),
    )


def _word_tables(study: Study, rows: tuple[tuple[Any, ...], ...], titles: dict[str, str]) -> list[Table]:
    @cache
    def figures(variant: Variant) -> dict[str, dict[str, Any]]:
        return dict(study.evaluate(study.tagger(variant))["parts_of_speech"])

    tables = []
    for number, (metric, title) in enumerate(titles.items()):
        lines = [Row("Words", {part: each["words"] for part, each in figures(PLAIN).items()})]
        for label, variant, output, *paper in rows:
            ours = {part: each[f"{output}_{metric}"] for part, each in figures(variant).items()}
            lines.append(Row(label, ours, printed(_PARTS, paper[number])))
        tables.append(Table(title, lines))
    return tables


def _presence(figures: dict[str, Any]) -> dict[str, float | None]:
    return {
        "mAP": figures["presence_map"],
        "unsaid mAP": figures["unsaid_map"],
        "recall": figures["presence_recall"],
        "precision": figures["presence_precision"],
    }


def _with_one_caption_an_image(corpus: Corpus) -> Corpus:
    train, val, test = (
        split and split.take(np.sort(np.unique(split.image_index, return_index=True)[1]))
        for split in (corpus.train, corpus.val, corpus.test)
    )
    assert train and test
    return replace(corpus, train=train, val=val, test=test)
