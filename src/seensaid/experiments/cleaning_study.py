"""Does cleaning pay? The plain captioner is trained on a faulty set, and on what each remedy leaves of it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from seensaid import metrics
from seensaid.api.cleaning import clean
from seensaid.base.errors import InputError
from seensaid.base.files import read_json, write_json
from seensaid.data import Dataset, read_dataset
from seensaid.experiments import gains, mixed_faults
from seensaid.experiments.plain_captioners import PlainCaptioners
from seensaid.experiments.results import Result, Row, Table
from seensaid.experiments.study import Study
from seensaid.features.search import chunks, unit
from seensaid.training.encoded import EncodedPairs

SHARES_KEPT = (0.45, 0.6, 0.75)
"""The cuts of the similarity filter."""
_IMAGES_WHEN_REDUCED = 2000
_MOST_VALIDATION_IMAGES, _MOST_TEST_IMAGES = 500, 5000
_EPOCHS, _BATCH_SIZE = 4, 48
_FAULTS = (None, "foreign", "look-alike", "wrong word", "duplicate")


@dataclass(frozen=True)
class CleaningStudy:
    study: Study
    scale: str
    seeds: range

    def result(self) -> Result:
        if self.study.corpus.val is None:
            raise InputError("The filter's cut is chosen on validation images. Add captions_val.json.")
        filters = {f"similarity{100 * share:.0f}": self._most_similar(share) for share in SHARES_KEPT}
        validation = {name: self._cider(name, filters[name], "val", seeds=1).mean() for name in filters}
        best = max(validation, key=validation.__getitem__)
        arms = {
            "Raw": ("raw", self._raw),
            "Similarity filter at its best cut": (best, filters[best]),
            "clean --drop duplicate,wrong_word": self._cleaned("dropped", "duplicate,wrong_word", False),
            "clean --drop duplicate --fix-words": self._cleaned("repaired", "duplicate", True),
        }
        baseline = self._cider(best, filters[best], "test")
        scores = [self._scores(label, *arm, baseline) for label, arm in arms.items()]
        cuts = [Row(f"{len(filters[name]):,} pairs", {"CIDEr": each}) for name, each in validation.items()]
        return Result(
            title="Cleaning a set with mixed faults",
            claim="None; the claim is seensaid's. A captioner learns more from what clean leaves than from "
            "the raw set, or from the pairs with the highest image-text similarity.",
            tables=[
                Table("The plain captioner", scores),
                Table("Pairs that are kept", [Row(label, self._kept(arm[1])) for label, arm in arms.items()]),
                Table("The similarity filter's cuts, on validation images and with the first seed", cuts),
            ],
            notes=[
                f"{self.scale.capitalize()} scale, with one caption an image and greedy decoding. Each model "
                f"takes about as many steps as {self._epochs} epochs of the raw set. Scores are means over "
                f"{len(self.seeds)} training seed(s) on one faulty set, and s.d. is over those. The gain is "
                "over the similarity filter, and ± is half of its 95% interval over the test images."
            ],
        )

    def _scores(self, label: str, name: str, dataset: Dataset, baseline: np.ndarray) -> Row:
        test = self._cider(name, dataset, "test")
        gain, margin, _ = gains.gain_over_images(test, baseline)
        return Row(
            label,
            {
                "Pairs": len(dataset),
                "CIDEr, validation": self._cider(name, dataset, "val").mean(),
                "CIDEr, test": test.mean(),
                "CIDEr s.d.": test.mean(axis=1).std(ddof=1) if len(test) > 1 else None,
                "CIDEr gain": gain,
                "CIDEr gain ±": margin,
            },
        )

    def _kept(self, dataset: Dataset) -> dict[str, float | None]:
        lines = (self._folder / "raw" / mixed_faults.PAIRS_FILE).read_bytes().splitlines()
        fault_of = {row["image"]: row["fault"] for row in map(json.loads, lines)}
        faults = [fault_of[Path(row["image"]).name] for row in dataset.rows()]
        return {fault or "sound": faults.count(fault) for fault in _FAULTS}

    def _most_similar(self, share: float) -> Dataset:
        return self._raw.take(self._cosines >= np.quantile(self._cosines, 1 - share))

    def _cleaned(self, name: str, drop: str, fix_words: bool) -> tuple[str, Dataset]:
        if not (path := self._folder / f"{name}.jsonl").exists():
            findings = self._captioners.audit(self._raw, self._folder / "audit")
            clean(self._raw, findings=findings, out=path, drop=drop, fix_words=fix_words)
        return name, read_dataset(path)

    def _cider(self, name: str, dataset: Dataset, split: str, seeds: int | None = None) -> np.ndarray:
        """[seeds, images]"""
        images, scores = self._held_out[split], []
        for seed in self.seeds[:seeds]:
            folder = self._folder.with_name(f"{self._folder.name}-{name}-seed{seed}")
            model = self._captioners.train(folder, dataset, self._epochs * len(self._raw), seed)
            if not (path := model / f"{split}-cider.json").exists():
                captions = self._captioners.captions(model, images)
                statistics = metrics.caption_statistics(
                    metrics.Corpus.from_text(captions, images.references())
                )
                write_json(path, statistics["cider"].per_image().tolist())
            scores.append(read_json(path))
        return np.array(scores)

    @property
    def _epochs(self) -> int:
        return self.study.setup.epochs or _EPOCHS

    @property
    def _folder(self) -> Path:
        return self.study.folder / "models" / f"cleaning-{self.scale}"

    @cached_property
    def _raw(self) -> Dataset:
        if not (folder := self._folder / "raw").exists():
            most = _IMAGES_WHEN_REDUCED if self.scale == "reduced" else None
            mixed_faults.write_mixed_faults(
                self.study.corpus.train, most, self._captioners.encoder, folder, self.seeds[0]
            )
        return read_dataset(folder / mixed_faults.PAIRS_FILE)

    @cached_property
    def _cosines(self) -> np.ndarray:
        raw, encoder = self._raw, self._captioners.encoder
        images = encoder.images(raw, grid=True).pooled
        texts = encoder.texts(raw.captions.to_pylist())
        return np.concatenate(
            [(unit(images[rows]) * unit(texts[rows])).sum(axis=1) for rows in chunks(len(raw))]
        )

    @cached_property
    def _held_out(self) -> dict[str, EncodedPairs]:
        corpus = self.study.corpus
        assert corpus.val is not None
        splits = {"val": (corpus.val, _MOST_VALIDATION_IMAGES), "test": (corpus.test, _MOST_TEST_IMAGES)}
        return {
            name: self._captioners.encode(dataset.take(dataset.image_index < most))
            for name, (dataset, most) in splits.items()
        }

    @cached_property
    def _captioners(self) -> PlainCaptioners:
        return PlainCaptioners(self.study, _BATCH_SIZE)
