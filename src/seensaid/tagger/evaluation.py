"""Measuring a tagger against captions, against true objects, and against training on true objects."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.data import Dataset
from seensaid.data.objects import read_category_words, read_objects
from seensaid.language import ENGLISH
from seensaid.metrics import average_precision
from seensaid.metrics.results import TaggerFigures
from seensaid.metrics.tagging import presence_figures, word_figures
from seensaid.tagger.loading import LoadedTagger
from seensaid.tagger.preparation import fit_to_true_labels
from seensaid.training.encoded import EncodedPairs

# The groups of Misra et al.'s Table 1.
PARTS_OF_SPEECH = ("NN", "VB", "JJ", "DT", "PRP", "IN", "other")
_GROUP_OF = {"NOUN": "NN", "VERB": "VB", "AUX": "VB", "ADJ": "JJ", "DET": "DT", "PRON": "PRP", "ADP": "IN"}
# A class in fewer images than this has too noisy an average precision to count.
_LEAST_IMAGES_OF_A_CLASS = 5


@dataclass(frozen=True)
class Classes:
    """The true objects of a dataset's images, in the classes that a tagger has words for."""

    names: list[str]
    present: np.ndarray
    """[images, classes]"""
    naming: np.ndarray
    """[classes, words]"""
    all_words: list[list[str]]
    """For each class, whether or not the tagger knows them."""

    @classmethod
    def read(cls, objects: StrPath, words: StrPath, dataset: Dataset, vocabulary: list[str]) -> Classes:
        labels, names = read_objects(Path(objects), dataset), read_category_words(Path(words))
        naming = np.array([np.isin(vocabulary, names.get(each, [])) for each in labels.classes])
        graded = naming.any(-1) & (labels.present.sum(0) >= _LEAST_IMAGES_OF_A_CLASS)
        if not graded.any():
            raise InputError(
                f"No class in {objects} is in {_LEAST_IMAGES_OF_A_CLASS} images and has a word in "
                f"{words} that the tagger knows. Check that the files belong together."
            )
        classes = np.array(labels.classes)[graded].tolist()
        return cls(
            classes, labels.present[:, graded], naming[graded], [list(names[each]) for each in classes]
        )

    def named_in(self, pairs: EncodedPairs) -> np.ndarray:
        """[images, classes]"""
        words = sorted(set().union(*self.all_words))
        return pairs.word_counts(words) @ np.array([np.isin(words, each) for each in self.all_words]).T > 0

    def highest(self, scores: np.ndarray) -> np.ndarray:
        """A class is as present as the most present of its words (Misra et al., §4.1.3)."""
        return np.stack([scores[:, words].max(1) for words in self.naming], axis=1)


def evaluate_tagger(
    tagger: LoadedTagger,
    dataset: Dataset,
    classes: Classes | None,
    ceiling: tuple[Dataset, StrPath] | None,
) -> TaggerFigures:
    """`ceiling` is training data and the file of its true objects."""
    encoded = EncodedPairs.encode(tagger.encoder, dataset, grid=True)
    source = tagger.source(encoded.features)
    seen, said = (logits.numpy() for logits in tagger.network.predict_all(source))
    counts = encoded.word_counts(tagger.vocabulary).toarray()
    if not counts.any():
        raise InputError(f"{dataset.label} uses none of this tagger's words. Check --caption-column.")
    parts = np.array([_GROUP_OF.get(ENGLISH.part_of_speech(word), "other") for word in tagger.vocabulary])
    groups = {part: parts == part for part in PARTS_OF_SPEECH} | {"all": np.ones(len(parts), bool)}
    figures = word_figures(
        {"seen": seen, "said": said}, counts, np.bincount(encoded.dataset.image_index), groups
    )
    result: TaggerFigures = {
        "kind": "tagger",
        "images": len(seen),
        "words": figures["all"]["words"],
        "word_map": figures["all"]["said_map"],
        "parts_of_speech": figures,
    }
    if classes is None:
        return result
    present = classes.present[encoded.features.images]
    result["categories"] = len(classes.names)
    result = result | presence_figures(classes.highest(seen), present, classes.named_in(encoded))
    result["presence_map_of_said"] = _mean_precision(classes.highest(said), present)
    if ceiling:
        reference = fit_to_true_labels(tagger, *ceiling, classes.names, encoded.features)
        result["ceiling_map"] = _mean_precision(reference.predict_all(source).said.numpy(), present)
    return result


def _mean_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    return float(np.nanmean(average_precision(scores, truth)))
