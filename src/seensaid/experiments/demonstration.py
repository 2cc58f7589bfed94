"""The whole job on generated scenes, measured against their known truth."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from seensaid.api.auditing import audit
from seensaid.api.cleaning import clean
from seensaid.api.corruption import corrupt
from seensaid.api.prediction import caption, tag
from seensaid.api.training import train_captioner, train_tagger
from seensaid.base import defaults
from seensaid.base.choices import require_range
from seensaid.base.files import (
    StrPath,
    atomic,
    first_bytes,
    refuse_existing_in,
    remove,
    write_json,
    write_json_lines,
)
from seensaid.base.progress import log
from seensaid.experiments.gallery import plot_gallery
from seensaid.experiments.scenes import SUN, Scene

SHUFFLED = 0.6
METHODS = ("plain", "nic", "robust")

_CAPTIONS_PER_SCENE = 3
_MARKER = "demo.json"
_TAGGER: dict[str, Any] = {"epochs": 12}
_CAPTIONER: dict[str, Any] = {"size": "tiny", "epochs": 30, "batch_size": 64, "learning_rate": 3e-3}


def demo(
    out: StrPath = defaults.DEMO_FOLDER,
    *,
    scenes: int = defaults.DEMO_SCENES,
    backbone: str = defaults.BACKBONE,
    device: str = "auto",
    cache: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Audit, clean and train on generated scenes in the folder `out`, and return how each step did.

    A folder that an earlier demo wrote is used again; `overwrite` lets it share one with other files.
    """
    require_range("scenes", scenes, 40)
    folder, rng = Path(out), np.random.default_rng(seed)
    _claim(folder, overwrite)
    write_json(folder / _MARKER, {})
    running: dict[str, Any] = {"device": device, "cache": cache}
    fitting: dict[str, Any] = {"backbone": backbone, "seed": seed, "overwrite": True, **running}

    log.info("Drawing scenes, and shuffling %.0f%% of their captions", 100 * SHUFFLED)
    _write_scenes(folder, "train", scenes, rng)
    truth = _write_scenes(folder, "test", scenes // 4, rng)
    noisy, cleaned, test = folder / "noisy.jsonl", folder / "cleaned.jsonl", folder / "test.jsonl"
    answers = corrupt(
        folder / "train.jsonl", noisy, noise="uniform", ratio=SHUFFLED, seed=seed, overwrite=True
    )["answers"]

    log.info("Auditing and cleaning")
    audited = audit(noisy, folder / "audit", quick=True, **fitting)
    clean(noisy, findings=audited.folder, out=cleaned, overwrite=True)
    flagged = np.array(["mismatched" in finding["issues"] for finding in audited.findings()])
    shuffled = np.array(
        [json.loads(line)["noise"] is not None for line in Path(answers).read_bytes().splitlines()]
    )

    log.info("Training a tagger on the cleaned captions")
    tagger = train_tagger(cleaned, folder / "tagger", **_TAGGER, **fitting)
    suns: list[dict[str, Any]] = [
        {each["word"]: dict(each) for each in row["tags"]}.get(SUN, {"seen": 0.0, "said": 0.0})
        for row in tag(tagger, test, all_words=True, **running)
    ]

    captions = {}
    for method in METHODS:
        log.info("Training a captioner on the noisy captions: %s", method)
        model = train_captioner(noisy, folder / method, method=method, **_CAPTIONER, **fitting)
        captions[method] = [row["caption"] for row in caption(model, test, **running)]

    plot_gallery(
        folder / "gallery.png", [folder / _image_name("test", n) for n in range(len(truth))], suns, captions
    )
    results = {
        "folder": str(folder),
        "audit": {
            "verdict": audited.verdict,
            "shuffled": int(shuffled.sum()),
            "found": int((flagged & shuffled).sum()),
            "flagged_wrongly": int((flagged & ~shuffled).sum()),
        },
        "sun": {
            "no sun": _mean_tag(suns, truth, lambda scene: not scene.has_sun),
            "sun and one thing": _mean_tag(
                suns, truth, lambda scene: scene.has_sun and len(scene.things) == 1
            ),
            "sun and two things": _mean_tag(
                suns, truth, lambda scene: scene.has_sun and len(scene.things) == 2
            ),
        },
        "true_captions": {
            method: float(
                np.mean([scene.is_described_by(text) for scene, text in zip(truth, texts, strict=True)])
            )
            for method, texts in captions.items()
        },
    }
    write_json(folder / _MARKER, results)
    return results


def _claim(folder: Path, overwrite: bool) -> None:
    """The marker is `{}` while a demo runs, and then its results."""
    marker = first_bytes(folder / _MARKER)
    is_ours = marker == b"{}\n" or b'"flagged_wrongly"' in marker
    tables = [f"{name}.jsonl" for name in ("train", "test", "noisy", "noisy.answers", "cleaned")]
    names = [_MARKER, *tables, "images", "audit", "tagger", "gallery.png", *METHODS]
    refuse_existing_in(folder, overwrite or is_ours, dict.fromkeys(names, lambda _: is_ours))
    remove(*(folder / name for name in tables))


def _image_name(split: str, number: int) -> str:
    return f"images/{split}-{number:04}.png"


def _write_scenes(folder: Path, split: str, count: int, rng: np.random.Generator) -> list[Scene]:
    scenes, rows = [Scene.random(rng) for _ in range(count)], []
    for number, scene in enumerate(scenes):
        with atomic(folder / _image_name(split, number)) as scratch:
            scene.draw(rng).save(scratch)
        rows += [
            {"image": _image_name(split, number), "caption": scene.caption(rng)}
            for _ in range(_CAPTIONS_PER_SCENE)
        ]
    write_json_lines(folder / f"{split}.jsonl", rows)
    return scenes


def _mean_tag(
    tags: list[dict[str, Any]], scenes: list[Scene], wanted: Callable[[Scene], bool]
) -> dict[str, float]:
    chosen = [each for each, scene in zip(tags, scenes, strict=True) if wanted(scene)]
    return {kind: sum(each[kind] for each in chosen) / max(1, len(chosen)) for kind in ("seen", "said")}
