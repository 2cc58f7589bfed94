"""What every architecture must do, and what is particular to each."""

import itertools

import numpy as np
import pytest
import torch

from seensaid.captioner.architectures import ARCHITECTURES, SIZES, Shape, dlct, geometry
from seensaid.captioner.architectures import puret as puret_parts
from seensaid.captioner.architectures.layers import Dropout
from seensaid.captioner.decoding import decode
from seensaid.captioner.methods import METHODS
from seensaid.captioner.pairs import TrainingPairs
from seensaid.captioner.vocabulary import END


def test_later_words_never_change_earlier_states(network, source):
    memory = network.encode(source[np.array([0, 0])])
    hidden = network(memory, torch.tensor([[1, 4, 5, 6, 7], [1, 4, 5, 9, 9]]))
    torch.testing.assert_close(hidden[0, :3], hidden[1, :3])
    assert not torch.allclose(hidden[0, 3], hidden[1, 3])


def test_cached_steps_equal_one_uncached_pass(network, source):
    memory = network.encode(source[np.arange(3)])
    tokens = torch.randint(12, (3, 2, 6))
    state, stepped = [], []
    for position in range(6):
        hidden, state = network.step(memory, state, tokens[..., position])
        stepped.append(hidden)
    for branch in range(2):
        torch.testing.assert_close(torch.stack(stepped, 2)[:, branch], network(memory, tokens[:, branch]))


@pytest.mark.parametrize(("name", "size"), list(itertools.product(ARCHITECTURES, SIZES)))
def test_every_parameter_gets_a_finite_gradient(name, size, source):
    network = ARCHITECTURES[name](Shape.of(source, 4, 12), size)
    memory = network.encode(source[np.arange(2)])
    network.output(network(memory, torch.randint(12, (2, 4)))).logsumexp(-1).sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.parameters() if p.requires_grad)


def test_ten_captions_can_be_learnt_by_heart(network, source):
    rng = np.random.default_rng(0)
    captions = [rng.integers(4, 12, rng.integers(2, 7)).tolist() for _ in range(10)]
    batch = TrainingPairs(np.arange(10), [[*caption, END] for caption in captions]).batch(
        np.arange(10), source
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(100):
        optimizer.zero_grad()
        METHODS["plain"](network).loss(network, batch, 0).backward()
        optimizer.step()
    assert decode(network, network.encode(source[np.arange(10)]), beams=1, max_words=9) == captions


def test_in_puret_a_cell_changes_its_own_window_and_the_global_token_alone():
    block = puret_parts.EncoderBlock(puret_parts.SIZES["tiny"], side=6, shifted=False)
    before = torch.randn(1, 37, 48)
    after = before.clone()
    after[0, 1 + 6 * 1 + 4] += torch.randn(48)
    changed = (block(before) != block(after)).any(-1)[0].nonzero().flatten().tolist()
    assert changed == [0, *(1 + 6 * row + column for row in (0, 1, 2) for column in (3, 4, 5))]


@pytest.mark.parametrize(("side", "window", "shift"), [(12, 6, 3), (6, 3, 1), (3, 3, 0)])
def test_shifted_windows_equal_rolling_the_grid_and_masking_what_wraps(side, window, shift):
    module = puret_parts.WindowBias(side, heads=1, shifted=True)
    bias, table = module()[0, 1:, 1:].tolist(), module.table.view(2 * window - 1, -1).tolist()
    cells = list(itertools.product(range(side), repeat=2))
    for (i, a), (j, b) in itertools.product(enumerate(cells), repeat=2):
        rolled_together = all(
            (p - shift) % side // window == (q - shift) % side // window for p, q in zip(a, b, strict=True)
        )
        wrapped = any((p < shift) != (q < shift) for p, q in zip(a, b, strict=True))
        if rolled_together and not wrapped:
            assert bias[i][j] == table[a[0] - b[0] + window - 1][a[1] - b[1] + window - 1]
        else:
            assert bias[i][j] == -np.inf


def test_aoanet_ignores_the_order_of_cells_and_rstnet_does_not(source):
    def change(name):
        network = ARCHITECTURES[name](Shape.of(source, 4, 12), "tiny").eval()
        visual, tokens = source[np.arange(2)], torch.tensor([[1, 4, 5]] * 2)
        both = visual, visual._replace(grid=visual.grid.roll(5, dims=1))
        return torch.dist(*(network(network.encode(each), tokens) for each in both))

    torch.manual_seed(0)
    assert change("aoanet") < 1e-5 and change("rstnet") > 1e-3


def test_relative_geometry_and_cell_positions_by_hand():
    boxes = torch.tensor([[0, 0, 0.5, 1], [0.5, 0.25, 0.75, 0.75]])
    expected = [0.375 / 1.5, 0.001, 1.5 / 1.25, 2 / 1.5]
    assert geometry.relative_geometry(boxes)[0, 1].exp().tolist() == pytest.approx(expected)
    assert geometry.cell_boxes(2)[1].tolist() == [0.5, 0, 1, 0.5]
    # The second cell of four to a side is in row 1, at π/2, and column 2, at π.
    assert geometry.cell_positions(4, 4)[1].tolist() == pytest.approx([1, 0, 0, -1], abs=1e-6)


def test_a_region_is_linked_to_the_cells_under_it_both_ways():
    links = dlct.alignment_graph(torch.tensor([[[0.4, 0.0, 1.0, 0.3], [0.1, 0.7, 0.2, 0.9]]]), side=3)[0]
    assert [row.nonzero().flatten().tolist() for row in links[:2]] == [[0, 2 + 1, 2 + 2], [1, 2 + 6]]
    assert torch.equal(links, links.T) and links[2 + 4].nonzero().flatten().tolist() == [2 + 4]


def test_in_dlct_a_region_changes_the_cells_that_it_covers_alone(source):
    network = ARCHITECTURES["dlct"](Shape.of(source, 4, 12), "tiny").eval()
    del network.encoder[1]
    visual = source[np.arange(1)]
    visual = visual._replace(regions=torch.tensor([[[0, 0, 0.3, 0.2, 1, 2, 3]]]))
    other = visual._replace(regions=torch.tensor([[[0, 0, 0.3, 0.2, 3, 0, 1]]]))
    before, after = (network.encode(each)[0][0] for each in (visual, other))
    assert before.isfinite().all()
    assert (before != after).any(dim=(0, 1, 3)).nonzero().flatten().tolist() == [0, 1 + 0, 1 + 1]


def test_dropout_drops_its_share_at_every_place_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.1), torch.ones(20_000, 8)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 8, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)
    assert torch.equal(dropout.eval()(ones), ones)
