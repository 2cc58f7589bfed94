import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.probability import marginalise, noisy_or, relevance
from seensaid.tagger.task import TaggedImages, TaggerTask
from seensaid.training import VisualSource


def test_noisy_or_by_hand():
    cells = torch.tensor([0.5, 0.2, 0.1]).logit().view(1, 3, 1)
    assert noisy_or(cells).sigmoid().item() == pytest.approx(1 - 0.5 * 0.8 * 0.9)


@pytest.mark.parametrize("logit", [-200.0, -20.0, 20.0, 200.0])
def test_noisy_or_stays_finite_at_the_extremes(logit):
    cells = torch.full((1, 144, 1), logit, requires_grad=True)
    value = noisy_or(cells)
    value.backward()
    assert value.isfinite().all() and cells.grad.isfinite().all()
    assert np.sign(value.item()) == np.sign(logit)


def test_relevance_and_mention_by_hand():
    joint = torch.tensor([[0.45, 0.2], [0.05, 0.3]])  # [said, seen], as in Eq. 4
    r = relevance(joint.log() + 7)
    np.testing.assert_allclose(r.exp(), [[0.9, 0.4], [0.1, 0.6]], rtol=1e-5)
    said = marginalise(torch.tensor(0.8).logit(), r).sigmoid()
    assert said.item() == pytest.approx(0.6 * 0.8 + 0.1 * 0.2)


def make_task(method):
    rng = np.random.default_rng(0)
    source = VisualSource(rng.normal(size=(9, 5)), rng.normal(size=(9, 4, 6)), torch.device("cpu"))
    counts = csr_array(np.array([[2, 0, 0]] * 4 + [[0, 1, 0]] + [[0, 0, 0]] * 4))
    settings = TaggerSettings(method=method, words=3, pooled_width=5, grid_width=6, training_images=0)
    return TaggerTask(Tagger(settings), TaggedImages(source, counts), None).eval(), source


def test_presence_starts_at_each_words_smoothed_frequency():
    task, source = make_task("plain")
    seen = task.model.predict_all(source).seen.sigmoid()
    np.testing.assert_allclose(seen, [[0.45, 0.15, 0.05]] * 9, rtol=1e-4)


def test_the_model_equals_equations_1_to_5_written_out():
    task, source = make_task("latent")
    model = task.model
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data = 0.5 * torch.randn_like(parameter)
    model.relevance.released.fill_(True)
    seen, said = (logits.sigmoid() for logits in model.predict_all(source))
    pooled, grid = model.standardiser(source[np.arange(9)])
    for image, word in np.ndindex(9, 3):
        v = 1 - torch.prod(
            1 - (model.presence(grid[image]) + model.context(pooled[image] / 4))[:, word].sigmoid()
        )
        s = (model.relevance.weight @ pooled[image] + model.relevance.bias).view(3, 2, 2)[word]
        joint = s.exp() / s.exp().sum()
        r = joint / joint.sum(0)
        assert seen[image, word].item() == pytest.approx(v.item(), abs=1e-5)
        assert said[image, word].item() == pytest.approx((r[1, 1] * v + r[1, 0] * (1 - v)).item(), abs=1e-5)


def test_relevance_is_the_identity_for_half_of_training_and_is_released_near_it():
    task, source = make_task("latent")
    by_hand = -np.log([0.45, 0.85, 0.95]).sum()
    early = task.loss(np.array([0]), done=0.49)
    early.backward()
    assert early.item() == pytest.approx(by_hand, rel=1e-4)
    assert task.model.relevance.weight.grad is None
    task.loss(np.array([0]), done=0.5).backward()
    seen, said = (logits.sigmoid() for logits in task.model.predict_all(source))
    assert task.model.relevance.weight.grad.abs().sum() > 0
    np.testing.assert_allclose(said, seen, rtol=0.06)
