"""NIC against plain training on a small problem with the paper's uniform noise."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from seensaid.captioner import task as captioner_task
from seensaid.captioner.architectures import Shape
from seensaid.captioner.model import Captioner, CaptionerSettings
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import Vocabulary
from seensaid.training import VisualSource, fit, seeded

IMAGES, CAPTIONS_EACH, KINDS, SHUFFLED = 300, 3, 12, 0.7


def draw(count, rng):
    """Images that show a colour, a thing and a place, each one of `KINDS`, and their captions."""
    shown = rng.integers(KINDS, size=(count, 3))
    pooled = np.eye(KINDS)[shown].reshape(count, -1) + 0.15 * rng.normal(size=(count, 3 * KINDS))
    captions = [f"a colour{a} thing{b} in place{c}".split() for a, b, c in shown]
    return VisualSource(pooled, pooled[:, None], torch.device("cpu")), captions


def train(method, source, pairs, vocabulary):
    with seeded(0):
        settings = CaptionerSettings(arch="puret", size="tiny", method=method)
        captioner = Captioner(settings, Shape.of(source, 1, len(vocabulary)), vocabulary, 6)
    task = captioner_task.CaptionerTask(captioner, source, pairs, None)
    fit(task, replace(captioner_task.SCHEDULE, epochs=12, learning_rate=6e-3, least_steps=1))
    return task


def test_nic_beats_plain_training_and_finds_the_noisy_words(monkeypatch):
    monkeypatch.setattr("seensaid.base.devices.has_bfloat16", lambda device: False)
    rng = np.random.default_rng(0)
    (source, true), (unseen, expected) = draw(IMAGES, rng), draw(200, rng)
    images = np.arange(IMAGES).repeat(CAPTIONS_EACH)
    described = np.where(rng.random(len(images)) < SHUFFLED, rng.permutation(images), images)
    vocabulary = Vocabulary.build(true)
    labels = np.array([vocabulary.encode(each) for each in true])
    pairs = TrainingPairs(images, labels[described].tolist())
    content = [1, 2, 4]

    def share_right(task):
        written = [each.split() for each in task.captioner.captions(unseen, beams=1)]
        return np.mean([[e[n] in w for n in content] for w, e in zip(written, expected, strict=True)])

    plain, nic = (train(method, source, pairs, vocabulary) for method in ("plain", "nic"))
    epsilon = nic.method.reliabilities(nic.model, pairs.batch(np.arange(len(images)), source), done=1)
    is_clean = labels[described] == labels[images]
    auroc = roc_auc_score(is_clean[:, content].ravel(), epsilon[:, content].ravel())
    assert share_right(nic) > share_right(plain) + 0.05
    assert auroc > 0.8
