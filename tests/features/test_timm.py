import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from seensaid import InputError
from seensaid.data import read_dataset
from seensaid.features import Encoder

timm = pytest.importorskip("timm")


def save_timm(folder, architecture):
    torch.manual_seed(0)
    model = timm.create_model(architecture).eval()
    timm.models._hub.save_config_for_hf(model, folder / "config.json")
    save_file(model.state_dict(), folder / "model.safetensors")
    return model


def encode_one(encoder, rooms):
    dataset = read_dataset(rooms).take([0])
    shape = encoder.backbone.preprocessing
    scaled = (encoder.pixels(next(dataset.read_images([0]))) / 255 - shape.mean) / shape.std
    features = encoder.images(dataset, grid=True)
    return features.pooled[:][0], features.grid[:][0], torch.tensor(scaled).float().permute(2, 0, 1)[None]


@torch.no_grad()
def test_vgg16_gives_the_papers_12_by_12_grid_of_fc7(tmp_path, rooms):
    model = save_timm(tmp_path, "vgg16")
    pooled, grid, pixels = encode_one(Encoder(f"{tmp_path}@576px", grid=12, device="cpu"), rooms)
    fc7 = model.pre_logits(model.features(pixels))
    assert fc7.shape == (1, 4096, 12, 12)
    np.testing.assert_allclose(grid, fc7[0].flatten(1).T, rtol=2e-3, atol=1e-5)
    np.testing.assert_allclose(pooled, fc7.mean((0, 2, 3)), rtol=2e-3, atol=1e-5)


@torch.no_grad()
def test_a_resnets_pooled_vector_is_timms_own(tmp_path, rooms):
    model = save_timm(tmp_path, "resnet10t")
    pooled, _, pixels = encode_one(Encoder(str(tmp_path), device="cpu"), rooms)
    expected = model.forward_head(model.forward_features(pixels), pre_logits=True)[0]
    np.testing.assert_allclose(pooled, expected, rtol=2e-3, atol=1e-5)


def test_a_moved_backbone_keeps_its_input_size(tmp_path):
    (old := tmp_path / "old").mkdir()
    save_timm(old, "resnet10t")
    signature = Encoder(f"{old}@64px").signature
    moved = Encoder.matching(signature, device="cpu", cache=None, backbone=str(old.rename(tmp_path / "new")))
    assert moved.signature.preprocessing == signature.preprocessing


def test_a_transformer_takes_no_other_size(vision_backbone):
    with pytest.raises(InputError, match="Leave out @64px"):
        Encoder(f"{vision_backbone}@64px")
