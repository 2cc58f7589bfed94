"""Time seensaid's encoder against a batched float32 loop written with transformers, on the CPU.

    python benchmarks/encode.py DATA [--backbone NAME] [--count N]

Both read, decode and encode the same images, and the same captions. Loading the model is not timed.
"""

from __future__ import annotations

import argparse
import io
import tempfile
import time
from collections.abc import Callable

import numpy as np
import torch
import transformers
from PIL import Image

from seensaid.base import defaults
from seensaid.data import Dataset, read_dataset
from seensaid.features import Encoder
from seensaid.trust.search import unit

_PEER_BATCH = 16


@torch.inference_mode()
def peer_images(model: torch.nn.Module, encoder: Encoder, dataset: Dataset) -> np.ndarray:
    shape, vectors = encoder.backbone.preprocessing, []
    for start in range(0, dataset.image_count, _PEER_BATCH):
        contents = dataset.read_images(range(start, min(start + _PEER_BATCH, dataset.image_count)))
        pixels = np.stack([shape.pixels(Image.open(io.BytesIO(each)).convert("RGB")) for each in contents])
        scaled = torch.from_numpy((pixels / 255 - shape.mean) / shape.std).permute(0, 3, 1, 2).float()
        vectors.append(getattr(model, "vision_model", model)(pixel_values=scaled).pooler_output)
    return torch.cat(vectors).numpy()


@torch.inference_mode()
def peer_texts(model: torch.nn.Module, tokenizer: Callable, texts: list[str]) -> np.ndarray:
    length = model.config.text_config.max_position_embeddings
    tokens = tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
    batches = tokens["input_ids"].split(_PEER_BATCH)
    return torch.cat([model.text_model(input_ids=batch).pooler_output for batch in batches]).numpy()


def compare(name: str, *contenders: Callable[[], np.ndarray]) -> None:
    rates, vectors = [], []
    for contender in contenders:
        started = time.perf_counter()
        vectors.append(unit(contender()))
        rates.append(len(vectors[-1]) / (time.perf_counter() - started))
    cosines = (vectors[0] * vectors[1]).sum(1)
    print(
        f"{name:7} seensaid {rates[0]:5.1f}/s, peer {rates[1]:5.1f}/s, ratio {rates[0] / rates[1]:.2f}; "
        f"cosine mean {cosines.mean():.4f}, lowest {cosines.min():.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time seensaid's encoder against a float32 loop.")
    parser.add_argument("data")
    parser.add_argument("--backbone", default=defaults.BACKBONE, help="A SigLIP or DINOv2 model.")
    parser.add_argument("--count", type=int, default=128, help="Images, each with one caption.")
    arguments = parser.parse_args()
    whole = read_dataset(arguments.data)
    dataset = whole.take(np.unique(whole.image_index, return_index=True)[1][: arguments.count])
    texts = [" ".join(caption.lower().split()) for caption in dataset.captions.to_pylist()]
    with tempfile.TemporaryDirectory() as cache:
        encoder = Encoder(arguments.backbone, device="cpu", cache=cache)
        model = transformers.AutoModel.from_pretrained(encoder.backbone.folder, dtype=torch.float32)
        _ = encoder._image_runner  # Loads it.
        compare(
            "images",
            lambda: encoder.images(dataset, grid=False).pooled[:],
            lambda: peer_images(model, encoder, dataset),
        )
        if encoder.backbone.has_text:
            tokenizer = transformers.AutoTokenizer.from_pretrained(encoder.backbone.folder)
            encoder.texts(["loads the text tower"])
            compare("texts", lambda: encoder.texts(texts)[:], lambda: peer_texts(model, tokenizer, texts))


if __name__ == "__main__":
    main()
