"""Do the methods pay on a pretrained model? It is fine-tuned on mostly foreign captions."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from seensaid import metrics
from seensaid.api.training import train_captioner
from seensaid.base.devices import choose_device
from seensaid.base.files import read_json, write_json
from seensaid.base.progress import log
from seensaid.captioner.loading import AnyCaptioner, load_any_captioner
from seensaid.captioner.prediction import captions_of_all
from seensaid.captioner.pretrained.loading import TunedCaptioner
from seensaid.captioner.pretrained.model import PretrainedModel
from seensaid.corruption import noise
from seensaid.data import Dataset
from seensaid.experiments import gains
from seensaid.experiments.corpus import some_images
from seensaid.experiments.results import Result, Row, Table
from seensaid.experiments.study import Study
from seensaid.training.encoded import captions_by_image
from seensaid.vlm.files import ModelFiles

FOREIGN = 0.6
# The untuned model gets the same prompt, so it must ask for what COCO's captions are.
PROMPT = "Describe this image in one short sentence."
_UNTUNED_TOKENS = 40
# For training before any are given up as foreign, for validation and for test.
_IMAGES = {"reduced": (1600, 100, 300), "full": (None, 500, 5000)}
_METHODS = ("plain", "nic", "robust")


@dataclass(frozen=True)
class FineTuningStudy:
    study: Study
    base: ModelFiles
    scale: str
    seeds: range

    def result(self) -> Result:
        scores = {"untuned": np.array([self._cider(None, 0)])}
        by_seed = [[self._cider(method, seed) for method in _METHODS] for seed in self.seeds]
        scores |= dict(zip(_METHODS, np.array(by_seed).swapaxes(0, 1), strict=True))
        return Result(
            title=f"Fine-tuning {self.base.name} with {FOREIGN:.0%} foreign captions",
            claim="None; the claim is seensaid's. Both methods beat plain fine-tuning of a pretrained model.",
            tables=[
                Table("Greedy decoding", [_row(name, each, scores["plain"]) for name, each in scores.items()])
            ],
            notes=[
                f"{self.scale.capitalize()} scale: {len(self._noisy(self.seeds[0])):,} training images with "
                f"one caption each, and {self._test.image_count:,} test images. Scores are means over "
                f"{len(self.seeds)} seed(s), which decide the noise and the training. The gain is over "
                "plain, and ± is half of a 95% interval: by the paired bootstrap over images, or a "
                "t-interval over seeds."
            ],
        )

    def _cider(self, method: str | None, seed: int) -> list[float]:
        """Of each test image. No method is the untuned model."""
        study, model = self.study, hashlib.sha256(self.base.revision.encode()).hexdigest()[:6]
        name = f"{method}-seed{seed}" if method else "untuned"
        folder = study.folder / "models" / f"lora-{self.scale}-{model}-{name}"
        if not (path := folder / "test-captions.json").exists():
            captioner: AnyCaptioner
            if method:
                self._train(folder, method, seed)
                captioner = load_any_captioner(folder, device=study.device, cache=study.cache, backbone=None)
            else:
                untuned = PretrainedModel(self.base, PROMPT, choose_device(study.device))
                captioner = TunedCaptioner(untuned, _UNTUNED_TOKENS, study.cache)
            captions, readable = captions_of_all(captioner, self._test, beams=1)
            write_json(path, {"captions": captions, "references": captions_by_image(readable)})
        stored = read_json(path)
        corpus = metrics.Corpus.from_text(stored["captions"], stored["references"])
        return list(metrics.caption_statistics(corpus)["cider"].per_image())

    def _train(self, folder: Path, method: str, seed: int) -> None:
        if (folder / "model.json").exists():
            return
        log.info("Training the captioner %s", folder.name)
        study, val = self.study, self.study.corpus.val
        train_captioner(
            self._noisy(seed),
            folder,
            val=val and some_images(val, _IMAGES[self.scale][1]),
            from_=self.base.name,
            prompt=PROMPT,
            method=method,
            epochs=study.setup.epochs,
            learning_rate=study.setup.learning_rate,
            backbone=study.setup.backbone,
            device=study.device,
            cache=study.cache,
            seed=seed,
        )

    def _noisy(self, seed: int) -> Dataset:
        """Every seed has the same images, so that they are encoded once, and its own foreign captions."""
        whole = some_images(self.study.corpus.train, _IMAGES[self.scale][0])
        whole = whole.take(whole.has_caption())
        whole = whole.take(np.sort(np.unique(whole.image_index, return_index=True)[1]))
        kept, changes = noise.foreign(whole, FOREIGN, np.random.default_rng(0))
        rng, sources = np.random.default_rng(seed), kept.copy()
        sources[rng.permutation(len(kept))[: len(changes)]] = [change.source for change in changes.values()]
        return replace(whole.take(kept), captions=whole.captions.take(pa.array(sources)), tags=None)

    @cached_property
    def _test(self) -> Dataset:
        return some_images(self.study.corpus.test, _IMAGES[self.scale][2])


def _row(label: str, scores: np.ndarray, plain: np.ndarray) -> Row:
    """Both are [seeds, images]."""
    figures: dict[str, float | None] = {"CIDEr": float(scores.mean())}
    if label != "plain":
        gain, over_images, over_seeds = gains.gain_over_images(scores, plain)
        figures |= {
            "CIDEr gain": gain,
            "CIDEr gain ±, images": over_images,
            "CIDEr gain ±, seeds": over_seeds,
        }
    return Row(label, figures)
