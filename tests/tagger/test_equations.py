import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from seensaid.tagger import build_tagger
from seensaid.tagger.images import TaggedImages, Votes
from seensaid.tagger.model import TaggerSettings
from seensaid.tagger.paper import _CONSTANT_RELEVANCE_SCALE
from seensaid.tagger.probability import marginalise, noisy_or, relevance
from seensaid.tagger.task import TaggerTask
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


def make_task(method, **design):
    rng = np.random.default_rng(0)
    source = VisualSource(rng.normal(size=(9, 5)), rng.normal(size=(9, 4, 6)), torch.device("cpu"))
    counts = csr_array(np.array([[2, 0, 0]] * 4 + [[0, 1, 0]] + [[0, 0, 0]] * 4))
    settings = TaggerSettings(
        method=method, **design, words=3, pooled_width=5, grid_width=6, training_images=0
    )
    return TaggerTask(
        build_tagger(settings), TaggedImages(source, counts, np.full(9, 2)), None
    ).eval(), source


@pytest.mark.parametrize("head", ["noisy-or", "classifier"])
def test_presence_starts_at_each_words_smoothed_frequency(head):
    task, source = make_task("plain", head=head)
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
    pooled, grid, _ = model.standardiser(source[np.arange(9)])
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


def randomised(method, **design):
    task, source = make_task(method, **design)
    torch.manual_seed(0)
    for parameter in task.model.parameters():
        parameter.data = 0.5 * torch.randn_like(parameter)
    return task.model, source[np.arange(9)]


def test_the_classifier_is_a_logistic_regression_of_the_pooled_vector():
    model, visual = randomised("plain", head="classifier")
    torch.testing.assert_close(model(visual).seen, model.presence(model.standardiser(visual).pooled))


def test_constant_relevance_makes_said_one_straight_line_of_seen():
    model, visual = randomised("latent", relevance="constant")
    model.relevance.released.fill_(True)
    model.relevance.bias.data /= _CONSTANT_RELEVANCE_SCALE
    seen, said = (logits.sigmoid() for logits in model(visual))
    r = (_CONSTANT_RELEVANCE_SCALE * model.relevance.bias).view(3, 2, 2).softmax(1)
    torch.testing.assert_close(said, r[:, 1, 1] * seen + r[:, 1, 0] * (1 - seen))


def test_multi_fc_averages_five_classifiers_that_each_have_their_own_loss():
    model, visual = randomised("multi-fc", head="classifier")
    each = model.presence(model.standardiser(visual).pooled).sigmoid().view(9, 5, 3)
    torch.testing.assert_close(model(visual).said.sigmoid(), each.mean(1))
    never_said = Votes(torch.zeros(9, 3), torch.ones(9, 1))
    assert model.loss(visual, never_said, 0).item() == pytest.approx(-(1 - each).log().sum().item() / 9, 1e-4)


def test_multi_fc_has_as_many_parameters_as_the_latent_model_and_its_copies_start_apart():
    multi, latent = (make_task(method, head="classifier")[0].model for method in ("multi-fc", "latent"))
    assert sum(p.numel() for p in multi.parameters()) == sum(p.numel() for p in latent.parameters())
    assert not torch.equal(*multi.presence.weight.view(5, 3, -1)[:2])
