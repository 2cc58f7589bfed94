"""The paths that use a GPU. Each runs once on the CPU and once on the device, and returns its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from safetensors.numpy import load_file

import seensaid
from gpu_parts.bench import Bench
from gpu_parts.comparison import Check, Output, compare
from seensaid.auditing.claims.scorers.choosing import verifier_of
from seensaid.auditing.options import CheckOptions
from seensaid.base import defaults
from seensaid.base.devices import choose_device
from seensaid.base.files import read_json
from seensaid.captioner.loading import load_any_captioner
from seensaid.captioner.pretrained.features import encode
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.vlm import ModelChoice, Request

Outputs = dict[str, Output]

# Tolerances of `comparison.error`, by what separates the two sides.
_FLOAT16 = 0.1
_BFLOAT16 = 0.25
_NEAR_TIES = 0.25
_LOG_ODDS = 0.5  # A small difference of two rounded logits, and the CPU's verifier has 8 bits.
_DROPOUT = 0.5
_SEARCH_AND_ADAM = 0.75

_QUESTIONS = ("is there a dog?", "is the car red?", "is there a horse sleeping on a beach?")


@dataclass(frozen=True)
class Side:
    bench: Bench
    device: str
    folder: Path

    @classmethod
    def on_cpu(cls, bench: Bench) -> Side:
        return cls(bench, "cpu", bench.folder / "cpu")

    @classmethod
    def on_device(cls, bench: Bench) -> Side:
        return cls(bench, str(choose_device("auto")), bench.folder / "device")

    @property
    def running(self) -> dict[str, Any]:
        return {"device": self.device, "cache": self.folder / "cache"}

    @property
    def encoding(self) -> dict[str, Any]:
        """The CPU's default has 8 bits, whose error would hide the device's."""
        return self.running | {"precision": "float32" if self.device == "cpu" else "auto"}

    def trained(self, train: Callable[..., Path], data: Path, **settings: Any) -> Path:
        """A model's folder. One that an earlier step trained is used again."""
        name = "-".join(Path(str(each)).name for each in (train.__name__, *settings.values()))
        if not ((out := self.folder / name) / "model.json").exists():
            builds_on_another = settings.keys() & {"self_critical", "tagger"}
            usual = {"epochs": 2, "batch_size": self.bench.size.batch_size, "val": self.bench.few_pairs}
            train(data, out, **(self.running if builds_on_another else self.encoding), **usual | settings)
        return out


def on_both_sides(path: Callable[..., Outputs], bench: Bench, **settings: Any) -> list[Check]:
    expected = path(Side.on_cpu(bench), **settings)
    found = path(Side.on_device(bench), **settings)
    return [compare(name, found[name], output) for name, output in expected.items()]


def features(side: Side) -> Outputs:
    encoder, dataset = Encoder(**side.encoding), read_dataset(side.bench.pairs)
    images = encoder.images(dataset, grid=True)
    return {
        "image vectors": Output(images.pooled[:], _FLOAT16),
        "cells": Output(images.grid[:], _FLOAT16),
        "text vectors": Output(encoder.texts(dataset.captions.to_pylist())[:], _FLOAT16),
    }


def audit(side: Side, quick: bool) -> Outputs:
    data = side.bench.pairs if quick else side.bench.few_pairs
    findings = list(seensaid.audit(data, quick=quick, **side.encoding).findings())
    claims = [claim["reliability"] for finding in findings for claim in finding["claims"]]
    return {
        "similarities": Output([finding["similarity"] for finding in findings], _FLOAT16),
        "claims' reliabilities": Output(claims, _FLOAT16 if quick else _LOG_ODDS),
    }


def verifier(side: Side) -> Outputs:
    model = verifier_of(CheckOptions(verifier=defaults.VERIFIER), ModelChoice(**side.running))
    return {"log odds": Output(np.ravel(model.ask(_requests(side, _QUESTIONS))), _LOG_ODDS)}


def chat_model(side: Side) -> Outputs:
    """Its texts are not compared: a seeded model's next token is a near tie."""
    model = ModelChoice(name=defaults.TUNED_MODEL, **side.running).open()
    model.write(_requests(side, [defaults.WRITING_PROMPT])[:1], max_tokens=8)
    with patch("seensaid.vlm.local._LEAST_MASS", 0):  # A seeded model is never about to say yes or no.
        return {"log odds": Output(np.ravel(model.ask(_requests(side, _QUESTIONS))), _LOG_ODDS)}


def tagger(side: Side, **settings: Any) -> Outputs:
    data = side.bench.few_pairs if settings.get("tune_trunk") else side.bench.pairs
    model = side.trained(seensaid.train_tagger, data, **settings)
    rows = seensaid.tag(model, side.bench.few_pairs, all_words=True, **side.running)
    tags = [sorted(row["tags"], key=lambda tag: tag["word"]) for row in rows]
    return {
        kind: Output([[tag[kind] for tag in row] for row in tags], _BFLOAT16) for kind in ("seen", "said")
    }


def captioner(side: Side, **settings: Any) -> Outputs:
    """Dropout draws differently on each device, so both write their captions with the CPU's model."""
    model, of_cpu = _captioner(side, **settings), _captioner(Side.on_cpu(side.bench), **settings)
    rows = seensaid.caption(of_cpu, side.bench.pairs, **side.running)
    return {"losses": _losses(model), "captions": Output([row["caption"] for row in rows], _NEAR_TIES)}


def second_stage(side: Side) -> Outputs:
    first = _captioner(Side.on_cpu(side.bench), method="robust")
    second = side.trained(seensaid.train_captioner, side.bench.pairs, self_critical=first, epochs=1)
    before, after = (load_file(folder / "weights.safetensors") for folder in (first, second))
    changes = np.concatenate([(after[name] - before[name]).ravel() for name in sorted(before)])
    return {"change of the weights": Output(changes, _SEARCH_AND_ADAM)}


@torch.no_grad()
def _logits(side: Side, tuned: Path) -> np.ndarray:
    """[images, tokens, vocabulary] for one caption."""
    model = load_any_captioner(tuned, **side.running, backbone=None).model
    source = encode(model, read_dataset(side.bench.few_pairs), side.running["cache"]).source
    model.captions(source, defaults.BEAMS, max_tokens=4)
    tokens = torch.tensor([model.tokens("A red dog.").ids] * len(source), device=model.device)
    return model.logits(source.sample().grid, tokens).float().cpu().numpy()


def fine_tuning(side: Side) -> Outputs:
    settings = {"from_": defaults.TUNED_MODEL, "batch_size": 1, "learning_rate": 1e-3}
    model, of_cpu = (
        each.trained(seensaid.train_captioner, side.bench.few_pairs, **settings)
        for each in (side, Side.on_cpu(side.bench))
    )
    return {"losses": _losses(model), "logits": Output(np.vstack(_logits(side, of_cpu)), _BFLOAT16)}


def _captioner(side: Side, **settings: Any) -> Path:
    if settings.get("arch") == "lstm":
        settings["tagger"] = side.trained(seensaid.train_tagger, side.bench.pairs, method="robust")
    size = side.bench.size.captioner
    return side.trained(seensaid.train_captioner, side.bench.pairs, size=size, **settings)


def _losses(model: Path) -> Output:
    """One for each epoch. Their error is relative to their fall, so a model that does not learn fails."""
    history = read_json(model / "model.json")["training"]["history"]
    return Output([epoch["loss"] for epoch in history], _DROPOUT)


def _requests(side: Side, prompts: Any) -> list[Request]:
    files = [side.bench.images / f"{number}.jpg" for number in range(side.bench.size.few_pairs)]
    return [Request(file.name.encode(), lambda file=file: Image.open(file), prompts) for file in files]
