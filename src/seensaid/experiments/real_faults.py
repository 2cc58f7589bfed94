"""Does cleaning a set's own faults make a captioner that invents fewer objects?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.api.cleaning import clean
from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json
from seensaid.captioner.vocabulary import LONGEST_CAPTION, caption_tokens
from seensaid.data import Dataset, read_dataset
from seensaid.data.objects import read_category_words
from seensaid.experiments import gains
from seensaid.experiments.corpus import some_images
from seensaid.experiments.invented_objects import ClassNames
from seensaid.experiments.plain_captioners import PlainCaptioners
from seensaid.experiments.results import Result, Row, Table
from seensaid.experiments.study import Study
from seensaid.training.encoded import EncodedPairs

_EPOCHS, _BATCH_SIZE = 12, 16
_MOST_TEST_IMAGES = 5000
_DROP = "clean --drop wrong_word"
_REPAIRS = {"fix_words": True, "drop_sentences": True}
_REMEDIES: dict[str, tuple[str, dict[str, Any]]] = {
    "clean --fix-words --drop-sentences": ("repaired", _REPAIRS),
    "The same with --edit-below 0.5": ("repaired-more", _REPAIRS | {"edit_below": 0.5}),
    _DROP: ("dropped", {"drop": "wrong_word"}),
}


@dataclass(frozen=True)
class RealFaultsStudy:
    study: Study
    raw: Dataset
    seeds: range

    def result(self) -> Result:
        if not len(self._held_out.dataset):
            raise InputError(f"{self.raw.label} holds every test image. Leave some out of it.")
        arms = {"Raw": ("raw", self.raw)}
        arms |= {label: (name, self._cleaned(name, flags)) for label, (name, flags) in _REMEDIES.items()}
        # A smaller set alone makes the captioner invent more, so dropping needs a control of its size.
        chosen = np.random.default_rng(0).permutation(len(self.raw))[: len(arms[_DROP][1])]
        arms["As many pairs, chosen at random"] = ("random", self.raw.take(np.sort(chosen)))
        counts = {label: self._counts_of_models(*arm) for label, arm in arms.items()}
        texts = [Row(label, self._of_training_text(dataset)) for label, (_, dataset) in arms.items()]
        return Result(
            title=f"Cleaning {self.raw.label}",
            claim="None; the claim is seensaid's. A captioner that learns from cleaned captions invents "
            "fewer objects, and names as many true ones.",
            tables=[
                Table(
                    "Objects in 100 captions that the plain captioner writes",
                    [_row(label, each, counts["Raw"]) for label, each in counts.items()],
                ),
                Table("Objects in 100 training captions, where the image has labels", texts),
            ],
            notes=[
                "An object is invented if neither the image's labels nor its human captions have its class. "
                f"Models decode {self._held_out.dataset.image_count:,} test images that they did not train "
                f"on, greedily. Counts are means over {len(self.seeds)} seed(s). The change is from the raw "
                "set, and ± is half of a 95% interval: by the paired bootstrap over images, or a t-interval "
                "over seeds.",
                f"The captioner learns the first {LONGEST_CAPTION} words of a training caption, and only "
                "those are counted.",
            ],
        )

    def _counts_of_models(self, name: str, dataset: Dataset) -> np.ndarray:
        """[invented or true, seeds, images]"""
        true = self._names.true_of(self._held_out.dataset, self.study.labels().test)
        pairs_seen, counts = (self.study.setup.epochs or _EPOCHS) * len(self.raw), []
        for seed in self.seeds:
            folder = self._folder.with_name(f"{self._folder.name}-{name}-seed{seed}")
            model = self._captioners.train(folder, dataset, pairs_seen, seed)
            if not (path := model / "test-captions.json").exists():
                write_json(path, self._captioners.captions(model, self._held_out))
            counts.append(self._names.counts(read_json(path), true))
        return np.array(counts).swapaxes(0, 1)

    def _of_training_text(self, dataset: Dataset) -> dict[str, float | None]:
        labelled = self._names.true_of(self._test.dataset, self.study.labels().test)
        true = dict(zip(_keys(self._test), labelled, strict=True))
        pairs = self._captioners.encode(dataset)
        keys = _keys(pairs)
        captions = [" ".join(caption_tokens(each)) for each in pairs.dataset.captions.to_pylist()]
        known = [
            (captions[n], true[keys[i]]) for n, i in enumerate(pairs.dataset.image_index) if keys[i] in true
        ]
        means = (
            np.mean(self._names.counts(*zip(*known, strict=True)), axis=1).tolist() if known else [None] * 2
        )
        return {"Pairs": len(dataset), "Invented": means[0], "True": means[1]}

    def _cleaned(self, name: str, flags: dict[str, Any]) -> Dataset:
        if not (path := self._folder / f"{name}.jsonl").exists():
            findings = self._captioners.audit(self.raw, self._folder / "audit")
            clean(self.raw, findings=findings, out=path, **flags)
        return read_dataset(path)

    @cached_property
    def _names(self) -> ClassNames:
        return ClassNames(read_category_words(self.study.labels().words))

    @cached_property
    def _test(self) -> EncodedPairs:
        self.study.labels()  # Missing labels should not wait for the encoding.
        return self._captioners.encode(some_images(self.study.corpus.test, _MOST_TEST_IMAGES))

    @cached_property
    def _held_out(self) -> EncodedPairs:
        test, trained_on = self._test, set(_keys(self._captioners.encode(self.raw)))
        is_new = np.array([key not in trained_on for key in _keys(test)])
        return test.take(np.flatnonzero(is_new[test.dataset.image_index]))

    @cached_property
    def _captioners(self) -> PlainCaptioners:
        return PlainCaptioners(self.study, _BATCH_SIZE)

    @cached_property
    def _folder(self) -> Path:
        return self.study.folder / "models" / f"cleaning-{self.raw.fingerprint()[:8]}"


def _keys(pairs: EncodedPairs) -> list[bytes]:
    """A hash of each image's content, since two sets may name one file differently."""
    return [key.tobytes() for key in pairs.features.keys]


def _row(label: str, counts: np.ndarray, raw: np.ndarray) -> Row:
    invented, true = counts
    figures: dict[str, float | None] = {"Invented": float(invented.mean()), "True": float(true.mean())}
    if counts is not raw:
        change, over_images, over_seeds = gains.gain_over_images(invented, raw[0])
        figures |= {"Change in invented": change, "±, images": over_images, "±, seeds": over_seeds}
    return Row(label, figures)
