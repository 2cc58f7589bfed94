import numpy as np
import pytest
import torch
from scipy.special import expit
from torch.nn.functional import cross_entropy, one_hot

from seensaid.captioner.methods import METHODS, contrast, nic, rollouts
from seensaid.captioner.methods.plain import SmoothedCrossEntropy
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import END, START

CAPTIONS = [[4, 5, 6, 7, 8, 9, END], [9, 4, 4, 10, END], [5, 11, 6, END], [7, 8, END], [6, END]]
IMAGES = np.array([3, 0, 3, 1, 2])


@pytest.fixture
def batch(source):
    return TrainingPairs(IMAGES, CAPTIONS).batch(np.arange(5), source)


def predict(network, source, caption, words, shift=0):
    """The log-probabilities that follow `words`, with no cache and no batch."""
    memory = network.encode(source[(IMAGES[[caption]] + shift) % 4])
    return network.output(network(memory, torch.tensor([[START, *words]])))[0, -1].log_softmax(-1)


def literal_scores(network, source):
    entropies, tails = {}, {}
    for n, labels in enumerate(CAPTIONS):
        for word in range(len(labels)):
            after = predict(network, source, n, labels[: min(word + 1, len(labels) - 1)])
            entropies[n, word] = -(after.exp() * after).sum().item()  # Eq. 3
            read, losses = [*labels[: word + 1], after.argmax().item()], []
            for truth in labels[word + 2 :]:  # Eq. 4
                following = predict(network, source, n, read)
                losses.append(-following[truth].item())
                read.append(following.argmax().item())
            if losses:
                tails[n, word] = np.mean(losses)  # Eq. 5

    def one_minus_norm(values):
        lowest, highest = min(values.values()), max(values.values())
        return {key: 1 - (value - lowest) / (highest - lowest) for key, value in values.items()}

    return one_minus_norm(entropies), one_minus_norm(tails)


def mean_scores(network, source):
    epsilon1, epsilon2 = literal_scores(network, source)
    return [(value + epsilon2.get(key, value)) / 2 for key, value in epsilon1.items()]


@torch.no_grad()
def literal_contrasts(network, source):
    """Each caption is scored with its own image, and with the next and the previous of the batch's four."""
    gains, nulls = [], []
    for n, labels in enumerate(CAPTIONS):
        own, after, before = (
            np.array([predict(network, source, n, labels[:k], shift)[word] for k, word in enumerate(labels)])
            for shift in (0, 1, -1)
        )
        gains.append(own - (after + before) / 2)
        nulls.append((after - before) * 0.75**0.5)
    word_z = np.concatenate(gains) / np.mean(np.concatenate(nulls) ** 2) ** 0.5
    caption_z = np.array([each.sum() for each in gains]) / np.mean([each.sum() ** 2 for each in nulls]) ** 0.5
    return expit(word_z - 1), expit(2 * caption_z - 3).repeat([len(each) for each in CAPTIONS])


def test_a_batch_of_one_image_is_contrasted_with_spare_images(network, source):
    scores = contrast.contrast_scores(network, TrainingPairs(IMAGES, CAPTIONS).batch(np.array([0]), source))
    assert scores.isfinite().all() and scores.std() > 0.01


@pytest.mark.parametrize("tokens_cached", [100_000, 1], ids=["together", "in turns"])
def test_rollouts_equal_equations_3_to_5_written_out(network, source, batch, monkeypatch, tokens_cached):
    monkeypatch.setattr(rollouts, "_TOKENS_CACHED", tokens_cached)
    scores = rollouts.rollout_scores(network, batch)[batch.real]
    np.testing.assert_allclose(scores, mean_scores(network, source), atol=1e-3)


def test_equation_6_by_hand():
    assert [nic.convergence(done, nic.PRINTED) for done in (0, 0.5, 1)] == pytest.approx(
        [0.993307, 0.5, 0.006693], abs=1e-6
    )
    # C = 0.25 and τ = 15
    assert nic.convergence(0.35, nic.PRINTED, curvature=1) == pytest.approx(1 - 1 / (1 + np.exp(-1.5)))


def test_each_option_gives_its_own_epsilon(network, source, batch):
    first, second = literal_scores(network, source)
    s = np.array(mean_scores(network, source))
    of_word, of_caption = literal_contrasts(network, source)
    h = 1 / (1 + np.exp(6))
    expected = {
        ("rollouts",): (1 + s) / 2,
        ("printed",): s,
        ("no-h", "printed"): (2 * s).clip(max=1),
        ("rollouts", "no-h"): s,
        ("rollouts", "no-h", "no-epsilon2"): list(first.values()),
        ("rollouts", "no-h", "no-epsilon1"): [second.get(word, 1) for word in first],
        (): h + (1 - h) * (of_word + of_caption) / 2,
        ("no-h", "no-epsilon2"): of_word,
        ("no-h", "no-epsilon1"): of_caption,
    }
    for options, values in expected.items():
        epsilon = nic.Nic(network, options).reliabilities(network, batch, done=0.5)
        np.testing.assert_allclose(epsilon[batch.real], values, atol=1e-3, err_msg=str(options))


def test_c_and_tau_adapt_only_when_asked(network, batch):
    assert [nic.curvature(torch.tensor(each)) for each in ([3.0, 2, 1], [4.0, 1, 1], [5.0, 2, 1])] == [
        0,
        1,
        0.5,
    ]
    for options in ((), ("adapt",)):
        method = nic.Nic(network, options)
        before = method.reliabilities(network, batch, 0.2)
        for rows in ([0], [1], [1]):
            method.loss(network, batch.take(torch.tensor(rows)), 0.5)
        method.end_epoch()
        assert torch.equal(before, method.reliabilities(network, batch, 0.2)) == (not options)


def test_the_loss_and_its_gradient_equal_equation_7_written_out(network, source, batch):
    def predictions(model):
        return torch.stack(
            [predict(model, source, n, c[:w]) for n, c in enumerate(CAPTIONS) for w in range(len(c))]
        )

    method = nic.Nic(network)
    h = nic.convergence(0.7, nic.EARLY)
    epsilon = h + (1 - h) * torch.tensor(np.mean(literal_contrasts(network, source), 0)).float()[:, None]
    labels = (
        one_hot(batch.labels[batch.real], 12) * (1 - network.label_smoothing) + network.label_smoothing / 12
    )
    pseudo_labels = epsilon * labels + (1 - epsilon) * predictions(network).exp().detach()
    literal = -(pseudo_labels * predictions(network)).sum(-1).mean()
    ours = method.loss(network, batch, 0.7)
    assert ours.item() == pytest.approx(literal.item(), abs=1e-4)
    trained = [each for each in network.parameters() if each.requires_grad]
    gradients = (torch.autograd.grad(loss, trained) for loss in (ours, literal))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_one_word_captions_have_a_finite_loss(network, source):
    batch = TrainingPairs(np.arange(2), [[4, END], [5, END]]).batch(np.arange(2), source)
    assert METHODS["nic"](network).loss(network, batch, 0.9).isfinite()


def test_weights_follow_their_labels_into_the_loss(network, source):
    weights = np.zeros(sum(map(len, CAPTIONS)))
    weights[7 + 5 + 1] = 2
    batch = TrainingPairs(IMAGES, CAPTIONS, weights).batch(np.array([4, 2, 0]), source)
    expected = cross_entropy(
        predict(network, source, 2, [5]), torch.tensor(11), label_smoothing=network.label_smoothing
    )
    assert METHODS["plain"](network).loss(network, batch, 0).item() == pytest.approx(
        expected.item(), abs=1e-5
    )


def test_an_epoch_holds_every_pair_once():
    images = np.array([0] * 12 + [1, 2, 2, 0])
    batches = TrainingPairs(images, [[4, END]] * 16).shuffled(6, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(16))


def test_the_smoothed_cross_entropy_and_its_gradient_equal_torchs():
    logits, labels, weights = (
        torch.randn(5, 7, requires_grad=True),
        torch.tensor([0, 6, 2, 2, 3]),
        torch.rand(5),
    )
    ours = SmoothedCrossEntropy.apply(logits, labels, 0.1)
    theirs = torch.nn.functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(losses @ weights, logits) for losses in (ours, theirs)))
