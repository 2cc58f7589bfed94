import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from seensaid.features.search import unit
from seensaid.tagger import build_tagger
from seensaid.tagger.images import TaggedImages, Votes
from seensaid.tagger.model import TaggerSettings
from seensaid.tagger.task import TaggerTask
from seensaid.tagger.text_side import word_vectors
from seensaid.training import Schedule, VisualSource, fit

WIDTH = 32
CUP, CUPS, TRIGGER, DOG = range(4)
SCHEDULE = Schedule(epochs=4, batch_size=32, learning_rate=0.03, weight_decay=0)


def untrained(negatives):
    sizes = {"words": 4, "pooled_width": WIDTH, "grid_width": WIDTH, "training_images": 0}
    return build_tagger(TaggerSettings(method="robust", negatives=negatives, **sizes))


@pytest.fixture(scope="module")
def world():
    """A cup is said only when it fills the picture. The text side knows all words but the trigger."""
    rng, axes = np.random.default_rng(0), np.eye(WIDTH)
    cup_cells, has_trigger = rng.choice([0, 0, 1, 4], 600), rng.random(600) < 0.3
    shown = np.where(np.arange(4) < cup_cells[:, None], 0, rng.integers(4, 12, (600, 4)))
    grid = unit(0.15 * axes[shown] + axes[30] + rng.normal(0, 0.01, (600, 4, WIDTH)))
    pooled = unit(grid.mean(1) + 0.1 * has_trigger[:, None] * axes[20])
    counts = np.column_stack([cup_cells == 4, np.zeros(600), has_trigger, np.zeros(600)])
    source = VisualSource(pooled, grid, torch.device("cpu"))
    found = {}
    for negatives in (0, 9):
        tagger = untrained(negatives)
        tagger.lemmas.copy_(torch.tensor([0, 0, 1, 2]))
        if negatives:
            tagger.text.words.copy_(torch.tensor(axes[[0, 0, 21, 4]]))
            tagger.text.negatives.copy_(torch.tensor(axes[[0, *range(4, 12)]]))
        fit(TaggerTask(tagger, TaggedImages(source, csr_array(counts), np.ones(600)), None), SCHEDULE)
        found[negatives] = tagger, *(logits.sigmoid().numpy() for logits in tagger.predict_all(source))
    return found, cup_cells, has_trigger


def test_a_small_thing_that_no_caption_names_is_seen_and_not_said(world):
    found, cup_cells, _ = world
    _, seen, said = found[9]
    np.testing.assert_array_equal(seen[:, CUP] > 0.5, cup_cells > 0)
    np.testing.assert_array_equal(said[:, CUP] > 0.5, cup_cells == 4)
    assert (seen >= said).all()


def test_a_word_that_the_text_side_cannot_see_is_learnt_from_the_captions(world):
    found, _, has_trigger = world
    tagger, seen, _ = found[9]
    assert tagger.text.trust[[CUP, TRIGGER]].tolist() == [1, 0]
    assert np.mean((seen[:, TRIGGER] > 0.5) == has_trigger) > 0.98


def test_without_a_text_side_a_plural_is_seen_where_its_singular_is_said(world):
    found, cup_cells, _ = world
    _, seen, said = found[0]
    assert seen[cup_cells == 4, CUPS].min() > 0.5 > said[:, CUPS].max()
    assert seen[:, DOG].max() < 0.5


def test_each_caption_is_one_vote_and_a_distrusted_image_has_none():
    tagger = untrained(0)
    visual = VisualSource(np.zeros((3, WIDTH)), np.zeros((3, 4, WIDTH)), torch.device("cpu"))[np.arange(3)]
    votes = Votes(torch.tensor([[1.0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]), torch.tensor([[5.0], [1], [0]]))
    tagger.loss(visual, votes, 0).backward()
    # From 1/2, a bias is pulled towards the share of all captions that use its word: 2 of 6, and 0.
    pulls = tagger.said.bias.grad
    assert (pulls[0] / pulls[1]).item() == pytest.approx((1 / 2 - 2 / 6) / (1 / 2))


def test_a_word_takes_the_sense_of_its_usual_phrase():
    def embed(texts):
        return np.array(
            [[text.endswith("parking meter"), text.endswith("containing meter")] for text in texts]
        )

    sentences = [["a", "parking", "meter"]] * 3 + [["one", "meter"]]
    with_phrase, alone = (word_vectors(["meter"], each, embed)[0] for each in (sentences, []))
    np.testing.assert_allclose(with_phrase, np.array([3, 1]) / np.sqrt(10), rtol=1e-5)
    assert alone.tolist() == [0, 1]
