"""Have a small model describe the images that `calibrate.py` holds out, so that the errors are a model's own.

    python scripts/describe_images.py FOLDER OUT.jsonl [--writer NAME] [--images 600]

FOLDER is that of `calibrate.py`. A repeated command resumes. Two cores take one to two seconds an image.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from seensaid.base.devices import choose_device, has_bfloat16
from seensaid.base.progress import progress
from seensaid.data import read_dataset

HELD_OUT = 1000
PROMPT, MOST_TOKENS, BATCH = "Describe this image in detail.", 130, 50


def held_out_images(folder: Path) -> list[str]:
    train, validation = (read_dataset(folder / f"captions_{split}.json") for split in ("train", "val"))
    return validation.image_names.to_pylist() + train.image_names.to_pylist()[:HELD_OUT]


def whole_sentences(text: str) -> str:
    return " ".join((text[: text.rfind(".") + 1] or text).split())


@torch.inference_mode()
def describe(folder: Path, names: list[str], writer: str, out: Path) -> None:
    device = choose_device("auto")
    dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
    processor = AutoProcessor.from_pretrained(writer, do_image_splitting=False, size={"longest_edge": 512})
    model = AutoModelForImageTextToText.from_pretrained(writer, dtype=dtype).to(device)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
    prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
    with progress("Describing", len(names)) as advance:
        for start in range(0, len(names), BATCH):
            some = names[start : start + BATCH]
            pictures = [[Image.open(folder / name).convert("RGB")] for name in some]
            inputs = processor(text=[prompt] * len(some), images=pictures, return_tensors="pt")
            tokens = model.generate(**inputs.to(device, dtype), max_new_tokens=MOST_TOKENS, do_sample=False)
            texts = processor.batch_decode(
                tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
            )
            with out.open("a", encoding="utf-8") as file:
                for name, text in zip(some, texts, strict=True):
                    print(json.dumps({"file_name": name, "caption": whole_sentences(text)}), file=file)
            advance(len(some))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--writer", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--images", type=int, default=600)
    arguments = parser.parse_args()
    done = len(arguments.out.read_bytes().splitlines()) if arguments.out.exists() else 0
    wanted = held_out_images(arguments.folder)[done : arguments.images]
    describe(arguments.folder, wanted, arguments.writer, arguments.out)
