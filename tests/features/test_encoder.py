import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tiny import TEXT_LENGTH, draw_room, save_backbone, write_rooms

from seensaid import InputError
from seensaid.data import read_dataset
from seensaid.features import Encoder, runners, towers
from seensaid.features.search import unit
from seensaid.features.text import TextInputs


@pytest.fixture
def encoded_counts(monkeypatch):
    """The size of every batch that reaches a backbone."""
    counts = []
    run = runners.TorchRunner.__call__
    monkeypatch.setattr(
        runners.TorchRunner, "__call__", lambda self, x: counts.append(len(x)) or run(self, x)
    )
    return counts


def test_features_equal_the_transformers_model(rooms, backbone, tmp_path):
    ours = Encoder(backbone, grid=3, cache=tmp_path)
    features = ours.images(read_dataset(rooms), grid=True)
    pixels = torch.tensor(np.array(Image.open(rooms.parent / "images/5.png"))).permute(2, 0, 1)[None]
    text = transformers.AutoTokenizer.from_pretrained(backbone)("a red wall", return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(backbone)(text.input_ids, pixels / 127.5 - 1)
    first_cell = theirs.vision_model_output.last_hidden_state[0, [1, 2, 7, 8]].mean(0)
    np.testing.assert_allclose(unit(features.pooled[:])[5], theirs.image_embeds[0], atol=2e-3)
    np.testing.assert_allclose(features.grid[:][5, 0], first_cell, atol=5e-3)
    np.testing.assert_allclose(ours.texts(["a red wall"])[:], theirs.text_embeds, atol=2e-3)


@pytest.mark.parametrize(("kind", "width"), [("vit", 32), ("dinov2", 32), ("resnet", 16)])
def test_vision_only_backbones_give_a_vector_and_a_grid(rooms, tmp_path, kind, width):
    features = Encoder(save_backbone(tmp_path, kind), grid=2).images(read_dataset(rooms), grid=True)
    assert features.pooled[:].shape == (64, width)
    assert features.grid[:].shape == (64, 4, width)


def test_only_what_changed_is_encoded_again(backbone, tmp_path, encoded_counts):
    data = write_rooms(tmp_path / "data", 3)
    Encoder(backbone, cache=tmp_path / "warm").images(read_dataset(data), grid=True)
    Encoder(backbone, cache=tmp_path / "warm").texts(["a red wall", "A RED  wall", "a floor"])
    draw_room(data.parent / "images/1.png", "blue", "blue", np.random.default_rng(0))
    warm = Encoder(backbone, cache=tmp_path / "warm")
    features = warm.images(read_dataset(data), grid=True)
    warm.texts(["a red wall", "a blue floor"])
    assert encoded_counts == [3, 2, 1, 1]
    cold = Encoder(backbone, cache=tmp_path / "cold").images(read_dataset(data), grid=True)
    np.testing.assert_allclose(features.grid[:], cold.grid[:], atol=2e-3)


def test_an_interrupted_run_keeps_its_work(backbone, tmp_path, encoded_counts, monkeypatch):
    dataset = read_dataset(write_rooms(tmp_path / "data", 70))
    pool = towers.pool_to_grid

    def stop_at_the_second_batch(patches, side):
        if len(encoded_counts) == 2:
            raise KeyboardInterrupt
        return pool(patches, side)

    monkeypatch.setattr(towers, "pool_to_grid", stop_at_the_second_batch)
    with pytest.raises(KeyboardInterrupt):
        Encoder(backbone, cache=tmp_path).images(dataset, grid=True)
    assert len(Encoder(backbone, cache=tmp_path).images(dataset, grid=True).grid) == 70
    assert encoded_counts == [64, 6, 6]


def test_a_saved_tokenizer_gives_what_transformers_does(backbone, tmp_path):
    texts, located = ["a red wall", "unheard of", "a floor"], Encoder(backbone).backbone
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
    expected = tokenizer(texts, padding="max_length", max_length=TEXT_LENGTH, return_attention_mask=True)
    for was_saved in (False, True):
        assert (tmp_path / "tokenizer.json").exists() == was_saved
        inputs = TextInputs(located, tmp_path / "tokenizer.json").pieces(texts)[0]
        assert inputs[:, 0].tolist() == expected["input_ids"]
        assert inputs[:, 1].tolist() == expected["attention_mask"]


def test_bad_images_are_reported_and_the_rest_keep_their_features(backbone, tmp_path, caplog):
    data = write_rooms(tmp_path / "data", 5)
    whole = Encoder(backbone, cache=tmp_path / "a").images(read_dataset(data), grid=False)
    damaged = data.parent / "images/2.png"
    damaged.write_bytes(damaged.read_bytes()[:400])
    (data.parent / "images/0.png").unlink()
    features = Encoder(backbone, cache=tmp_path / "b").images(read_dataset(data), grid=False)
    assert {n: fault.issue for n, fault in features.faults.items()} == {
        0: "missing_image",
        2: "unreadable_image",
    }
    assert features.rows_of(np.arange(5)).tolist() == [-1, 0, -1, 1, 2]
    np.testing.assert_allclose(features.pooled[:], whole.pooled[:][[1, 3, 4]], atol=2e-3)
    assert "images/2.png" in caplog.text


def test_no_grid_is_stored_unless_it_is_asked_for(rooms, backbone, tmp_path):
    Encoder(backbone, cache=tmp_path).images(read_dataset(rooms), grid=False)
    assert [path.name for path in tmp_path.glob("*/*")] == ["pooled"]


@pytest.mark.parametrize("tokens", [TEXT_LENGTH - 1, TEXT_LENGTH, TEXT_LENGTH + 1, 200])
def test_a_long_text_is_read_to_its_end_and_every_piece_is_closed(backbone, tokens):
    text = "red " * (tokens - 2) + "floor"
    pieces, owners = TextInputs(Encoder(backbone).backbone).pieces([text])
    read = [ids[mask == 1].tolist() for ids, mask in pieces]
    assert all(piece[-1] == 6 for piece in read)
    assert [token for piece in read for token in piece[:-1]] == [7] * (tokens - 2) + [5]
    assert (len(owners) == 1) == (tokens <= TEXT_LENGTH)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_a_batch_is_halved_until_it_fits_in_memory(error):
    class Doubler(torch.nn.Module):
        def forward(self, x):
            if len(x) > 2:
                raise error
            return (2 * x,)

    run = runners.TorchRunner(Doubler(), torch.device("cpu"), "float32")
    assert run(np.arange(5))[0].tolist() == [0, 2, 4, 6, 8]


def test_a_backbone_that_moved_gives_the_same_signature(backbone, tmp_path):
    signature = Encoder(backbone).signature
    moved = str(shutil.copytree(backbone, tmp_path / "moved"))
    found = Encoder.matching(signature, device="cpu", cache=None, backbone=moved).signature
    assert found == replace(signature, backbone=moved)


def test_a_backbone_that_changed_is_refused(backbone, tmp_path):
    copy = Path(shutil.copytree(backbone, tmp_path / "copy"))
    signature = Encoder(str(copy)).signature
    (copy / "config.json").write_text((copy / "config.json").read_text() + " ")
    with pytest.raises(InputError, match="has changed"):
        Encoder.matching(signature, device="cpu", cache=None)
