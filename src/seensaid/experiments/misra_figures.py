"""Figures 4 to 6 of Misra et al. 2016."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from seensaid.data import Dataset, ImageFault, decode_image
from seensaid.data.objects import read_category_words, read_objects
from seensaid.experiments.misra_tables import LATENT, PLAIN, ROBUST
from seensaid.experiments.results import Result, Row, Table, save_figure
from seensaid.experiments.study import Predictions, Study
from seensaid.language import ENGLISH
from seensaid.language.vocabulary import Mentions, caption_terms
from seensaid.tagger.evaluation import Classes

_CLASSES_SHOWN = 20
_COCO_SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
_SURELY_SEEN = 0.8
_WORDS_SHOWN, _QUANTILES, _LEAST_IMAGES = 3, (0, 1 / 3, 2 / 3, 1), 8
_HIGH, _LOW, _EXAMPLES = 0.75, 0.3, 6
_MODELS = {"latent": LATENT, "robust": ROBUST}


def figure4(study: Study) -> Result:
    labels, train = study.labels(), study.corpus.train
    objects, names = read_objects(labels.train, train), read_category_words(labels.words)
    vocabulary = sorted(set().union(*names.values()))
    # Two words may be one name: "hot dog".
    terms = ([*words, *map(" ".join, pairwise(words))] for words in caption_terms(train))
    said = Mentions.find(terms, vocabulary).by_image(train.image_index, train.image_count)
    naming = np.array([np.isin(vocabulary, names.get(each, [])) for each in objects.classes])
    missed = objects.present & (said @ naming.T == 0)
    images = objects.present.sum(0)
    # A class that no caption ever names is a gap in the word list, and not a bias.
    bias = np.where(missed.sum(0) < images, missed.sum(0) / images.clip(min=1), -1)
    worst = np.argsort(-bias, kind="stable")[: min(_CLASSES_SHOWN, (bias >= 0).sum())]
    parts = {"size unknown": missed & (objects.areas == 0)} | {
        size: missed & (objects.areas > low) & (objects.areas <= high)
        for size, (low, high) in _COCO_SIZES.items()
    }
    shares = {size: each.sum(0)[worst] / images[worst] for size, each in parts.items() if each.any()}
    classes = [objects.classes[each] for each in worst]

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    panel, bottom = figure.subplots(), np.zeros(len(worst))
    for size, share in shares.items():
        panel.bar(classes, share, bottom=bottom, label=size)
        bottom = bottom + share
    panel.plot(classes, bias[worst], "k.-", label="not mentioned")
    panel.set(ylabel="of the images that show it", ylim=(0, 1.02))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xticks(range(len(classes)), classes, rotation=45, ha="right", rotation_mode="anchor")
    figure.legend(loc="outside upper right", ncols=5)

    overall = {"not mentioned": missed} | {size: parts[size] for size in _COCO_SIZES if size in shares}
    totals = {column: each.sum() / images.sum() for column, each in overall.items()}
    rows = [Row("All classes", {"images": int(images.sum())} | totals)]
    for place, each in enumerate(worst):
        sizes = {size: share[place] for size, share in shares.items() if size in _COCO_SIZES}
        rows.append(Row(classes[place], {"images": int(images[each]), "not mentioned": bias[each]} | sizes))
    return Result(
        title="Figure 4: the objects that captions leave out",
        claim="The worst class goes unmentioned half of the time, and what is missed is seldom large.",
        tables=[Table("Training images", rows)],
        notes=[]
        if objects.areas.any()
        else ["These labels give no areas, so the bars are not split by size."],
        figure=save_figure(figure, study.folder / "misra-figure4.png"),
    )


def figure5(study: Study) -> Result:
    figure = Figure(figsize=(13, 2.5 * _WORDS_SHOWN * len(_MODELS)), layout="constrained")
    lines = iter(_blank_panels(figure, _WORDS_SHOWN * len(_MODELS), 1 + len(_QUANTILES)))
    rows = []
    for name, variant in _MODELS.items():
        found = study.predictions(variant)
        seen, said = (logits.sigmoid().numpy() for logits in found.logits)
        sure = (seen >= _SURELY_SEEN) & _is_content(found)
        spreads = {
            word: said[sure[:, word], word].std() for word in np.flatnonzero(sure.sum(0) >= _LEAST_IMAGES)
        }
        for word in sorted(spreads, key=lambda each: -spreads[each])[:_WORDS_SHOWN]:
            histogram, *pictures = next(lines)
            label = f"{name}: {found.vocabulary[word]}"
            histogram.hist2d(seen[:, word], said[:, word], bins=20, range=[(0, 1)] * 2, norm=LogNorm())
            histogram.set(xlabel="v (seen)", ylabel="h (said)", title=label, aspect="equal")
            histogram.set_axis_on()
            ranked = np.flatnonzero(sure[:, word])[np.argsort(said[sure[:, word], word])]
            for panel, quantile in zip(pictures, _QUANTILES, strict=True):
                image = ranked[round(quantile * (len(ranked) - 1))]
                _show(
                    panel, found.test.dataset, image, f"v {seen[image, word]:.2f}, h {said[image, word]:.2f}"
                )
            lowest, highest = said[ranked[[0, -1]], word].tolist()
            rows.append(Row(label, {"images": len(ranked), "lowest h": lowest, "highest h": highest}))
    return Result(
        title="Figure 5: seen, and said or not",
        claim="Among images where a word is surely seen, h runs from low to high with the context.",
        tables=[Table(f"Images with v ≥ {_SURELY_SEEN}", rows)],
        notes=[
            f"Each model's words are those whose h varies most, over {_LEAST_IMAGES} or more such images."
        ],
        figure=save_figure(figure, study.folder / "misra-figure5.png"),
    )


def figure6(study: Study) -> Result:
    labels, plain = study.labels(), study.predictions(PLAIN)
    baseline, test = plain.logits.said.sigmoid().numpy(), plain.test.dataset
    classes = Classes.read(labels.test, labels.words, test, plain.vocabulary)
    has_label, is_there = classes.naming.any(0), classes.present @ classes.naming
    examples: dict[str, list[tuple[int, str]]] = {}
    rows = []
    for name, variant in _MODELS.items():
        seen = study.predictions(variant).logits.seen.sigmoid().numpy()
        for verb, cases, is_right in (
            ("drops", (baseline >= _HIGH) & (seen <= _LOW), ~is_there),
            ("adds", (baseline <= _LOW) & (seen >= _HIGH), is_there),
        ):
            cases &= _is_content(plain)
            gaps = np.abs(seen - baseline) * cases
            words = np.argsort(-gaps.max(0), kind="stable")[: min(_EXAMPLES, cases.any(0).sum())]
            for word in words:
                image = gaps[:, word].argmax()
                change = f"baseline {baseline[image, word]:.2f}, v {seen[image, word]:.2f}"
                examples.setdefault(f"{name} {verb}", []).append(
                    (image, f"“{plain.vocabulary[word]}”\n{change}")
                )
            checked = is_right[cases & has_label]
            ours = {"cases": int(cases.sum()), "with a true label": len(checked)}
            rows.append(
                Row(f"{name} {verb} a word", ours | {"right": checked.mean() if len(checked) else None})
            )
    height = max(1, len(examples))
    figure = Figure(figsize=(14, 3 * height), layout="constrained")
    for line, (kind, shown) in zip(_blank_panels(figure, height, _EXAMPLES), examples.items(), strict=False):
        for panel, (image, title) in zip(line, shown, strict=False):
            _show(panel, test, image, f"{kind} {title}")
    return Result(
        title="Figure 6: errors of the baseline that v corrects",
        claim="In chosen examples, v corrects the baseline's false positives and false negatives.",
        tables=[Table(f"One model is over {_HIGH} and the other under {_LOW}", rows)],
        notes=["The pictures are the widest gaps, one a word, whether right or wrong."],
        figure=save_figure(figure, study.folder / "misra-figure6.png") if examples else None,
    )


def _is_content(found: Predictions) -> np.ndarray:
    return np.array([not ENGLISH.is_function_word(word) for word in found.vocabulary])


def _blank_panels(figure: Figure, rows: int, columns: int) -> np.ndarray:
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.set_axis_off()
    return panels


def _show(panel: Axes, dataset: Dataset, image: int, title: str) -> None:
    panel.set_title(title, fontsize=10, parse_math=False)
    content = next(dataset.read_images([image]))
    if not isinstance(content, ImageFault):
        panel.imshow(decode_image(content, min_side=256))
