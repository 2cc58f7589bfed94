"""The baseline: a careful CLIP-score script. Batched, and each image and text is encoded once.

python benchmarks/bare_loop.py PAIRS.jsonl IMAGE_FOLDER BACKBONE [--autocast | --onednn]

On AMD processors torch's default library for float32 is slow. `--onednn` runs the linear layers in oneDNN.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from PIL import Image


class BareLoop:
    def __init__(self, backbone: str | Path, device: torch.device) -> None:
        on_cpu = device.type == "cpu"
        precision = torch.float32 if on_cpu else torch.float16
        self.model = transformers.AutoModel.from_pretrained(backbone, dtype=precision).to(device)
        self._processor = transformers.AutoImageProcessor.from_pretrained(backbone)
        if hasattr(self.model, "text_model"):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(backbone)
        self._batch = 16 if on_cpu else 256

    def use_onednn(self) -> None:
        from torch.utils.mkldnn import MkldnnLinear

        for name, layer in list(self.model.named_modules()):
            if type(layer) is torch.nn.Linear:
                self.model.set_submodule(name, MkldnnLinear(layer, torch.float32))

    @torch.inference_mode()
    def images(self, files: Sequence) -> torch.Tensor:
        tower, vectors = getattr(self.model, "vision_model", self.model), []
        for start in range(0, len(files), self._batch):
            pictures = [Image.open(file).convert("RGB") for file in files[start : start + self._batch]]
            pixels = self._processor(pictures, return_tensors="pt")["pixel_values"]
            vectors.append(tower(pixel_values=pixels.to(self.model.device, self.model.dtype)).pooler_output)
        return torch.cat(vectors).float().cpu()

    @torch.inference_mode()
    def texts(self, texts: list[str]) -> torch.Tensor:
        length = self.model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(texts, padding="max_length", max_length=length, truncation=True)
        batches = torch.tensor(tokens["input_ids"], device=self.model.device).split(self._batch)
        return (
            torch.cat([self.model.text_model(input_ids=each).pooler_output for each in batches]).float().cpu()
        )


def main(pairs: str, folder: str, backbone: str, *flags: str) -> None:
    rows = [json.loads(line) for line in Path(pairs).read_text(encoding="utf-8").splitlines()]
    loop = BareLoop(
        backbone, torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    )
    if "--onednn" in flags:
        loop.use_onednn()
    names, texts = list({row["file_name"] for row in rows}), list({row["caption"].lower() for row in rows})
    image_of = dict(zip(names, loop.images([Path(folder, name) for name in names]), strict=True))
    text_of = dict(zip(texts, loop.texts(texts), strict=True))
    for row in rows:
        print(
            torch.cosine_similarity(image_of[row["file_name"]], text_of[row["caption"].lower()], dim=0).item()
        )


if __name__ == "__main__":
    with torch.autocast("cpu", torch.bfloat16, enabled=sys.argv[4:] == ["--autocast"]):
        main(*sys.argv[1:])
