import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider

from seensaid.captioner import self_critical
from seensaid.captioner.decoding import decode, search
from seensaid.captioner.methods import METHODS
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.reward import CiderReward, RewardWeights
from seensaid.captioner.vocabulary import END, PAD, START

caption = st.lists(st.sampled_from([4, 5, 6, 20_003]), min_size=1, max_size=7).map(
    lambda words: [*words, END]
)
image = st.tuples(st.lists(caption, min_size=1, max_size=3), st.lists(caption, min_size=2, max_size=2))


def padded(captions):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(each) for each in captions], batch_first=True)


def rewards(references, drawn, words=None, captions=None, guesses=None):
    owners = np.repeat(np.arange(len(references)), [len(each) for each in references])
    flat = list(itertools.chain(*references))
    labels = padded(flat)
    weights = RewardWeights(
        torch.ones(labels.shape) if words is None else padded(words),
        torch.ones(len(flat)) if captions is None else torch.tensor(captions),
        guesses and padded(guesses),
    )
    samples = padded(itertools.chain(*drawn)).unflatten(0, (len(drawn), -1))
    return CiderReward(TrainingPairs(owners, flat).by_image())(samples, labels, torch.tensor(owners), weights)


@given(st.lists(image, min_size=2, max_size=4))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_with_every_reliability_at_one_the_reward_is_cider_d(images):
    references, drawn = zip(*images, strict=True)
    texts = {n: [" ".join(map(str, each)) for each in own] for n, own in enumerate(references)}
    guesses = [[4] * len(each) for own in references for each in own]
    for draw in range(2):
        candidates = {n: [" ".join(map(str, own[draw]))] for n, own in enumerate(drawn)}
        expected = Cider().compute_score(texts, candidates)[1]
        np.testing.assert_allclose(rewards(references, drawn)[:, draw], expected, atol=1e-9)
        np.testing.assert_allclose(rewards(references, drawn, guesses=guesses)[:, draw], expected, atol=1e-9)


def test_equation_8_written_out():
    label, guess, epsilon, drawn = [4, 5, 4, END], [4, 6, 4, END], [1.0, 0.25, 0.5, 0.75], [4, 6, 4, END]
    other = [7, 4, END]  # The second image. It shares 4, the end token and "4 <end>", which then weigh 0.
    expected = 0
    for n in range(1, 5):
        reference, candidate = Counter(), Counter()
        for start in range(5 - n):
            share = np.mean(epsilon[start : start + n])
            reference[tuple(label[start : start + n])] += share
            reference[tuple(guess[start : start + n])] += 1 - share
            candidate[tuple(drawn[start : start + n])] += 1
        for shared in ((4,), (END,), (4, END)):
            del reference[shared], candidate[shared]
        overlap = sum(min(count, reference[gram]) * reference[gram] for gram, count in candidate.items())
        expected += 2.5 * overlap / math.hypot(*reference.values()) / math.hypot(*candidate.values())
    found = rewards([[label], [other]], [[drawn], [other]], [epsilon, [1.0] * 3], guesses=[guess, other])
    assert found[0, 0] == pytest.approx(expected)


def test_a_reference_counts_as_much_as_its_pair_is_trusted():
    right, wrong, other = [4, 5, 6, END], [7, 8, 9, END], [10, END]
    found = rewards([[right, wrong], [other]], [[right, wrong], [other, right]], captions=[1, 0.25, 0.5])
    np.testing.assert_allclose(found, [[8, 2], [0.5 * 5, 0]])


def test_a_caption_that_stops_early_earns_less_than_one_that_ends_as_a_reference_does():
    references = [[[4, 5, 6, END], [4, 5, 6, 7, 8, 9, END]], [[10, END]]]
    whole, dangling = rewards(references, [[[4, 5, 6, END], [4, 5, 6, 7, END]], [[10, END]] * 2])[0]
    assert whole > dangling


def test_the_robust_weights_weigh_the_reward(network, source):
    batch = TrainingPairs(np.arange(1), [[4, 5, END]], np.array([0.5, 0.1, 0.5])).batch(np.arange(1), source)
    weights = METHODS["robust"](network).reward_weights(network, batch, 0)
    assert weights.words[0].tolist() == pytest.approx([1, 0.2, 1]) and weights.captions.tolist() == [0.5]


@torch.no_grad()
def test_nic_guesses_the_teacher_forced_word(network, source):
    batch = TrainingPairs(np.arange(2), [[4, 5, 6, END], [7, END]]).batch(np.arange(2), source)
    network.output.bias[[PAD, 9]] += torch.tensor([200.0, 100.0])
    weights = METHODS["nic"](network).reward_weights(network, batch, 1)
    assert weights.guesses.tolist() == [[9] * 4, [9, 9, PAD, PAD]] and weights.words[batch.real].min() < 0.6


def policy(network, visual, words):
    logits = network.output(network(network.encode(visual), torch.tensor([[START, *words]])))[0]
    return logits.log_softmax(-1)


@pytest.mark.parametrize(("beams", "max_words"), [(5, 4), (20, 1)])
@torch.no_grad()
def test_every_beam_is_a_whole_caption_with_its_own_probability(network, source, beams, max_words):
    network.output.bias[END] += 1.5
    memory = network.encode(source[np.arange(3)])
    captions, scores = search(network, memory, beams=beams, max_words=max_words, finish_all=True)
    for image in range(3):
        found = [[word for word in caption if word != PAD] for caption in captions[image].tolist()]
        assert len(set(map(tuple, found))) == min(beams, 8)  # The vocabulary has eight words.
        for words, score in zip(found, scores[image], strict=True):
            assert END not in words[:-1] and (words[-1] == END or len(words) == max_words)
            expected = policy(network, source[np.array([image])], words[:-1])[range(len(words)), words]
            assert score.item() == pytest.approx(expected.sum().item(), abs=1e-3)
        best = found[
            np.argmax([score / len(words) for words, score in zip(found, scores[image], strict=True)])
        ]
        chosen = decode(network, memory, beams=beams, max_words=max_words, per_word=True)[image]
        assert chosen == [word for word in best if word != END]


def test_the_policy_loss_equals_equation_2s_estimate_written_out(network, source):
    drawn = [[[4, END], [5, 6, 7, END], [8, 9, END]], [[END], [4, 4, 4, 4], [6, END]]]
    earned = torch.tensor([[1.0, 3, 5], [2.9, 2, 1.1]])
    advantages = [[-2 / 2.1, 0, 2 / 2.1], [0.9, 0, -0.9]]
    expected = -sum(
        advantage * policy(network, source[np.array([n])], words[:-1])[range(len(words)), words].sum()
        for n in range(2)
        for advantage, words in zip(advantages[n], drawn[n], strict=True)
    )
    samples = padded(itertools.chain(*drawn)).unflatten(0, (2, 3))
    loss = self_critical.policy_loss(network, source[np.arange(2)], samples, earned)
    assert loss.item() == pytest.approx(expected.item() / 6, abs=1e-4)
