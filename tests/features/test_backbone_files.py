"""Backbones as users really save them, and as downloads and disks really damage them."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from tiny import TEXT_LENGTH, save_backbone

from seensaid import InputError
from seensaid.data import read_dataset
from seensaid.features import Encoder
from seensaid.features.backbone import Backbone
from seensaid.features.preprocessing import Preprocessing
from seensaid.features.text import TextInputs


@pytest.fixture
def copy(backbone, tmp_path):
    return Path(shutil.copytree(backbone, tmp_path / "backbone"))


def encode(folder, rooms):
    encoder = Encoder(str(folder), cache=folder.with_name("cache"))
    return encoder.images(read_dataset(rooms), grid=False).pooled[:], encoder.texts(["a red wall"])[:]


def test_a_missing_tokenizer_is_named(copy, rooms):
    for path in copy.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match=r"no tokenizer: it needs tokenizer\.json, .*merges\.txt"):
        encode(copy, rooms)


@pytest.mark.parametrize(
    "name", ["tokenizer.json", "model.safetensors", "config.json", "preprocessor_config.json"]
)
def test_a_file_that_is_cut_short_gives_one_line(copy, rooms, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:60])
    with pytest.raises(InputError) as raised:
        encode(copy, rooms)
    assert str(copy) in str(raised.value) and "\n" not in str(raised.value)


def test_missing_weights_are_not_made_up(copy, rooms):
    weights = load_file(copy / "model.safetensors")
    del weights["visual_projection.weight"]
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"lack 1 of its weights, such as visual_projection\.weight"):
        encode(copy, rooms)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_normalize": False},
        {"do_rescale": False, "image_mean": [120.0, 110.0, 100.0], "image_std": [60.0, 50.0, 40.0]},
        {"rescale_factor": 2 / 255, "image_mean": 1.0, "image_std": 1.0},
    ],
)
@pytest.mark.parametrize("saved_as", ["processor", "image processor", "what differs from the defaults"])
def test_pixels_are_scaled_as_transformers_scales_them(copy, settings, saved_as):
    settings = settings | {"size": {"shortest_edge": 24}, "crop_size": {"height": 24, "width": 24}}
    theirs = transformers.CLIPImageProcessor(**settings)
    (copy / "preprocessor_config.json").unlink()
    if saved_as == "processor":
        transformers.CLIPProcessor(theirs, transformers.AutoTokenizer.from_pretrained(copy)).save_pretrained(
            copy
        )
    elif saved_as == "image processor":
        theirs.save_pretrained(copy)
    else:
        (copy / "preprocessor_config.json").write_text(json.dumps(settings))
    picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(24, 24, 3), dtype=np.uint8))
    shape = Backbone.locate(str(copy)).preprocessing
    expected = np.asarray(theirs(picture)["pixel_values"][0]).transpose(1, 2, 0)
    np.testing.assert_allclose((shape.pixels(picture) / 255 - shape.mean) / shape.std, expected, atol=1e-4)
    assert str(Preprocessing.parse(str(shape))) == str(shape)


def test_a_saved_model_keeps_the_scaling_that_it_was_trained_with(backbone):
    earlier = Preprocessing(24, 24, 3, (0, 0.25, 0.5), (1, 1, 0.125))
    signature = replace(Encoder(backbone).signature, preprocessing=str(earlier))
    encoder = Encoder.matching(signature, device="cpu", cache=None)
    assert encoder.signature == signature and encoder.backbone.preprocessing == earlier


def test_siglip_1_reads_its_sentencepiece_model(tmp_path):
    folder, model = Path(save_backbone(tmp_path / "siglip", "siglip")), io.BytesIO()
    for path in folder.glob("tokenizer*"):
        path.unlink()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a red wall"]),
        model_writer=model,
        model_type="char",
        vocab_size=10,
        minloglevel=2,
    )
    (folder / "spiece.model").write_bytes(model.getvalue())
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "SiglipTokenizer"}')
    texts, encoder = ["a wall", "red"], Encoder(str(folder), precision="float32", cache=tmp_path / "cache")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = torch.tensor(tokenizer(texts, padding="max_length", max_length=TEXT_LENGTH)["input_ids"])
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder).text_model(ids).pooler_output
    np.testing.assert_allclose(encoder.texts(texts)[:], torch.nn.functional.normalize(expected), atol=2e-3)


def test_a_damaged_copy_of_the_tokenizer_is_made_again(backbone, tmp_path):
    located, saved = Backbone.locate(backbone), tmp_path / "tokenizer.json"
    expected, whole = TextInputs(located, saved).pieces(["a red wall"])[0], saved.read_bytes()
    saved.write_bytes(whole[:100])
    assert TextInputs(located, saved).pieces(["a red wall"])[0].tolist() == expected.tolist()
    assert saved.read_bytes() == whole


class ProxyError(Exception):
    """Like the errors of the Hub's HTTP clients, it is neither an OSError nor a ValueError."""


@pytest.mark.parametrize("missing", ["tokenizer.json", "model.safetensors", "preprocessor_config.json"])
def test_a_broken_download_is_taken_up_again_and_fails_in_one_line(copy, monkeypatch, missing):
    def download(name, local_files_only, **_):
        if not local_files_only:
            raise ProxyError("407 from http://me:secret@proxy")
        return copy

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert Backbone.locate("maker/model").folder == copy
    (copy / missing).unlink()
    with pytest.raises(InputError, match=r"could not be downloaded \(ProxyError\)") as raised:
        Backbone.locate("maker/model")
    assert "secret" not in str(raised.value)
