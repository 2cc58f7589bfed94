"""The latent models against the plain tagger, on small problems with a planted reporting bias."""

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.stats import spearmanr

from seensaid.metrics import average_precision
from seensaid.tagger import build_tagger
from seensaid.tagger.images import TaggedImages
from seensaid.tagger.model import TaggerSettings
from seensaid.tagger.task import TaggerTask
from seensaid.training import Schedule, VisualSource, fit, seeded

TRAINING, TEST, WORDS, CELLS = 1500, 1000, 6, 16


def seen_and_said(pooled, grid, said, **design):
    """Probabilities for the test images, from a tagger trained on the others."""
    train, test = (
        VisualSource(pooled[rows], grid[rows], torch.device("cpu"))
        for rows in (slice(TRAINING), slice(TRAINING, None))
    )
    widths = {"pooled_width": pooled.shape[-1], "grid_width": grid.shape[-1]}
    with seeded(0):
        tagger = build_tagger(TaggerSettings(**design, **widths, words=WORDS, training_images=0))
        images = TaggedImages(train, csr_array(said[:TRAINING].astype(int)), np.ones(TRAINING))
        task = TaggerTask(tagger, images, None)
    fit(task, Schedule(epochs=12, batch_size=64, learning_rate=0.05, weight_decay=0))
    return [logits.sigmoid().numpy() for logits in tagger.predict_all(test)]


def assert_latent_wins(pooled, grid, present, planted, rng, **design):
    said = present & (rng.random(present.shape) < planted)
    plain, _ = seen_and_said(pooled, grid, said, **design | {"method": "plain", "relevance": "image"})
    seen, mentioned = seen_and_said(pooled, grid, said, **design | {"method": "latent"})
    truth = present[TRAINING:]
    before, after = (average_precision(scores, truth).mean() for scores in (plain, seen))
    recovered = spearmanr((mentioned / seen)[truth], planted[TRAINING:][truth]).statistic
    assert after > before + 0.03
    assert recovered > 0.5


def test_relevance_from_the_image_sees_things_that_a_distraction_leaves_unsaid():
    rng = np.random.default_rng(0)
    present, distraction = (
        rng.random((TRAINING + TEST, WORDS)) < 0.3,
        rng.normal(size=(TRAINING + TEST, WORDS)),
    )
    pooled = np.c_[present + 0.25 * rng.normal(size=present.shape), distraction]
    relevance = 1 / (1 + np.exp(3 * distraction))
    assert_latent_wins(pooled, pooled[:, None], present, relevance, rng, head="classifier")


def test_relevance_from_size_sees_small_things_that_are_left_unsaid():
    rng = np.random.default_rng(0)
    present = rng.random((TRAINING + TEST, WORDS)) < 0.3
    sizes = rng.choice([1, 1, 2, 4, 8, 16], present.shape)
    covered = np.arange(CELLS)[:, None] < (present * sizes)[:, None]
    # A whole scene may resemble the thing a little, as a street does a car.
    scene = 0.15 * rng.normal(size=(TRAINING + TEST, 1, WORDS))
    grid = covered + scene + 0.05 * rng.normal(size=covered.shape)
    assert_latent_wins(grid.mean(1), grid, present, (sizes / CELLS) ** 1.5, rng, relevance="size")
