import numpy as np
import pytest
import torch

from seensaid.captioner.decoding import decode
from seensaid.captioner.vocabulary import END, START, Vocabulary, caption_tokens


def uncached_beam_search(network, memory, beams, max_words):
    kept = [(0.0, [START])]
    for _ in range(max_words):
        grown = [beam for beam in kept if beam[1][-1] == END]
        for score, words in (beam for beam in kept if beam[1][-1] != END):
            following = network.output(network(memory, torch.tensor([words])))[0, -1].log_softmax(-1).tolist()
            allowed = [*range(4, 12), *([END] if len(words) > 1 else [])]
            grown += [(score + following[word], [*words, word]) for word in allowed]
        kept = sorted(grown, reverse=True)[:beams]
    return [word for word in kept[0][1][1:] if word != END]


@pytest.mark.parametrize("beams", [1, 3, 20])
def test_cached_search_equals_uncached(network, source, beams):
    memory = network.encode(source[np.arange(10)])
    # Sharpen the predictions, and let about half of the captions end after one word.
    network.output.weight.data *= 30
    first = network.output(network(memory, torch.full((10, 1), START)))[:, 0, 4:].argmax(1) + 4
    second = network.output(network(memory, torch.stack([torch.full((10,), START), first], 1)))[:, 1]
    network.output.bias.data[END] += (second[:, 4:].amax(1) - second[:, END]).quantile(0.5).item()
    expected = [uncached_beam_search(network, [m[n : n + 1] for m in memory], beams, 5) for n in range(10)]
    assert decode(network, memory, beams=beams, max_words=5) == expected
    assert len({len(caption) for caption in expected}) > 1


def test_the_best_unfinished_caption_is_returned_when_no_beam_ends(network, source):
    network.output.bias.data[END] = -torch.inf
    (caption,) = decode(network, network.encode(source[np.arange(1)]), beams=3, max_words=6)
    assert len(caption) == 6 and min(caption) >= 4


def test_a_caption_comes_back_from_its_ids():
    tokens = caption_tokens("The man's dog (a pug) doesn't run.")
    vocabulary = Vocabulary.build([tokens])
    assert vocabulary.decode(vocabulary.encode(tokens)) == "the man's dog a pug doesn't run"
