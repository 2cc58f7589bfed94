"""NIC (Fu et al. 2024): each word is weighted by its reliability ε, more so as training goes on."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from seensaid.base.choices import require_choice
from seensaid.base.errors import InputError
from seensaid.captioner.architectures import Architecture, Decoder
from seensaid.captioner.methods.contrast import contrast_scores
from seensaid.captioner.methods.plain import Plain, label_losses
from seensaid.captioner.methods.rollouts import entropy, rollout_scores
from seensaid.captioner.pairs import Batch
from seensaid.captioner.reward import RewardWeights
from seensaid.captioner.vocabulary import END, PAD

ABLATIONS = ("no-epsilon1", "no-epsilon2", "no-h")
OPTIONS = (*ABLATIONS, "rollouts", "printed", "adapt")
REMOVED_OPTION = "teacher"
"""Stored models and checkpoints may name it."""


class Sigmoid(NamedTuple):
    midpoint: float  # C
    steepness: float  # τ


PRINTED = Sigmoid(0.5, 10.0)
# A run of a few epochs has fitted its noisy captions by the halfway point, so the weights must apply sooner.
EARLY = Sigmoid(0.2, 20.0)


class Nic(Plain):
    def __init__(self, model: Decoder, options: Collection[str] = ()) -> None:
        super().__init__(model, options)
        self._options = options
        self._losses: list[Tensor] = []
        self.curvature = nn.Buffer(torch.zeros(()))
        self.register_load_state_dict_pre_hook(_without_teacher)

    def loss(self, model: Decoder, batch: Batch, done: float) -> Tensor:
        """Eq. 7: the cross-entropy against ε·label + (1 − ε)·prediction, with the prediction detached."""
        # This pass goes first, or older torch would reuse weights that it had cast with no gradient.
        logits = batch.logits(model)
        epsilon = self.reliabilities(model, batch, done, None if model.has_dropout else logits)[batch.real]
        losses = label_losses(model, batch, logits)
        self._losses.append(losses.detach().mean())
        # Against its own prediction the second term is an entropy. It has no gradient, so none is computed.
        return (epsilon * losses + (1 - epsilon) * entropy(logits.detach())).mean()

    def reward_weights(self, model: Decoder, batch: Batch, done: float) -> RewardWeights:
        """Eq. 8: where a word is doubted, the teacher-forced prediction stands in for it."""
        with torch.no_grad():
            logits = batch.logits(model).float()
        self._losses.append(label_losses(model, batch, logits).mean())
        guesses = torch.full_like(batch.labels, PAD)
        guesses[batch.real] = END + logits[:, END:].argmax(-1)
        return RewardWeights(self.reliabilities(model, batch, done), batch.weights.amax(1), guesses)

    def reliabilities(
        self, model: Decoder, batch: Batch, done: float, logits: Tensor | None = None
    ) -> Tensor:
        """ε of Eq. 6 for each label. The bounded form falls from 1 to the word's score.

        `logits` are the batch's own without dropout, where they are at hand.
        """
        options, modes = self._options, [(module, module.training) for module in model.modules()]
        model.eval()
        as_printed = "rollouts" in options or "printed" in options
        epsilons = "no-epsilon1" not in options, "no-epsilon2" not in options
        if as_printed:
            assert isinstance(model, Architecture)
            scores = rollout_scores(model, batch, *epsilons)
        else:
            scores = contrast_scores(model, batch, *epsilons, logits=logits)
        for module, training in modes:
            module.training = training
        h = convergence(done, PRINTED if as_printed else EARLY, float(self.curvature))
        if "printed" in options:
            return (2 * scores * (1 if "no-h" in options else h)).clamp(max=1)
        return scores if "no-h" in options else 1 - (1 - h) * (1 - scores)

    def end_epoch(self) -> None:
        if "adapt" in self._options and len(self._losses) >= 3:
            self.curvature.copy_(curvature(torch.stack(self._losses)))
        self._losses.clear()


def _without_teacher(module: nn.Module, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Earlier checkpoints hold a moving average of the weights, or its count of steps."""
    for name in [each for each in tensors if each.startswith((f"{prefix}steps", f"{prefix}teacher."))]:
        del tensors[name]


def require_options(options: Collection[str], method: str) -> None:
    for option in options:
        require_choice("NIC option", option, OPTIONS)
    if options and method != "nic":
        raise InputError(f"--method {method} has no use for --nic-option. Add --method nic.")
    if {"no-epsilon1", "no-epsilon2"} <= set(options):
        raise InputError("NIC needs ε1 or ε2. Leave out no-epsilon1 or no-epsilon2.")


def convergence(done: float, shape: Sigmoid, curvature: float = 0) -> float:
    """h(γ) of Eq. 6, where `done` is γ/Γ. A loss that is levelling out brings its fall sooner and steeper."""
    midpoint, steepness = shape.midpoint * (1 - curvature / 2), shape.steepness * (1 + curvature / 2)
    return 1 - 1 / (1 + math.exp(-(done - midpoint) * steepness))


def curvature(losses: Tensor) -> Tensor:
    """From the means of an epoch's thirds: 1 if the loss fell and then stopped, 0 if it fell steadily."""
    falls = -torch.stack([third.mean() for third in losses.tensor_split(3)]).diff()
    return (falls[0] - falls[1]) / falls.abs().sum().clamp(min=1e-8)
