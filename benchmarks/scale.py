"""How an audit's time and memory grow, on synthetic features that are already in the cache.

    python benchmarks/scale.py [--pairs 100000 1000000] [--pairs-only]

Each image shows three everyday things, and its features are made from their words' real vectors. A tenth of
the captions are another image's. With words, an image has five captions and a million pairs need 13 GB of
scratch disk; with --pairs-only it has one, and they need 3 GB.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
from processes import measure

# A doubted caption's rewrites get synthetic vectors too. The real tower still runs, so its memory counts.
AUDIT = """
import numpy as np
from seensaid.__main__ import run
from seensaid.features import Encoder

encode = Encoder._text_vectors
Encoder._text_vectors = lambda self, texts: np.repeat(encode(self, texts[:1]), len(texts), axis=0)
run()
"""
_THINGS_PER_IMAGE = 3
_MISMATCHED = 0.1
_IMAGES_AT_A_TIME = 2000
_DISTINCT_BACKGROUNDS = 500


def fill(folder: Path, pairs: int, pairs_only: bool) -> None:
    """Run in a process of its own, whose memory the audit's peak would otherwise start from."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    import torch

    from seensaid.auditing.words.everyday import THINGS
    from seensaid.auditing.words.evidence import PROMPT
    from seensaid.features import Encoder
    from seensaid.features.cells import CellReader
    from seensaid.features.search import unit
    from seensaid.features.store import KEY, Store, content_key

    encoder, rng = Encoder(cache=folder / "cache"), np.random.default_rng(0)
    things = sorted(THINGS)
    words = unit(encoder.texts([PROMPT.format(thing) for thing in things])[:])
    meanings, width = unit(words - words.mean(0)), words.shape[1]

    def noise(count: int) -> np.ndarray:
        return rng.standard_normal((count, width), np.float32) / width**0.5

    def append(store: str, contents: list[bytes], values: np.ndarray) -> None:
        Store(encoder._folder / store).append(np.array([content_key(each) for each in contents], KEY), values)

    # For each thing, a grid cell that reads as its word. The others are background.
    reader, cells = CellReader.of(encoder.backbone), torch.zeros(len(things), width, requires_grad=True)
    optimizer = torch.optim.Adam([cells], lr=0.1)
    for _ in range(30):
        optimizer.zero_grad()
        (-(reader(cells) * torch.from_numpy(meanings)).sum()).backward()
        optimizer.step()
    palette = np.concatenate([cells.detach().numpy(), width**0.5 * noise(_DISTINCT_BACKGROUNDS)]).astype(
        np.float16
    )

    each = 1 if pairs_only else 5
    schema = pa.schema({"image": pa.binary(), "caption": pa.list_(pa.string())})
    with pq.ParquetWriter(folder / "pairs.parquet", schema) as writer:
        for start in range(0, pairs // each, _IMAGES_AT_A_TIME):
            count = min(_IMAGES_AT_A_TIME, pairs // each - start)
            shown = rng.integers(len(things), size=(count, _THINGS_PER_IMAGE))
            scenes = unit(meanings[shown].sum(1)) + noise(count)
            images = [b"image %d" % (start + n) for n in range(count)]  # Cached, so never decoded.
            append("pooled", images, 0.3 * scenes + noise(count))
            if not pairs_only:
                background = rng.integers(
                    len(things), len(palette), (count, encoder.signature.grid**2 - _THINGS_PER_IMAGE)
                )
                append(f"grid{encoder.signature.grid}", images, palette[np.hstack([shown, background])])
            owners = np.repeat(np.arange(count), each)
            owners = np.where(rng.random(len(owners)) < _MISMATCHED, rng.permutation(owners), owners)
            captions = [
                "a {} next to the {} with a {} {}".format(
                    *(things[n] for n in shown[owner]), start * each + row
                )
                for row, owner in enumerate(owners)
            ]
            append(
                "text", [text.encode() for text in captions], unit(0.3 * scenes[owners] + noise(len(owners)))
            )
            by_image = [captions[n * each : (n + 1) * each] for n in range(count)]
            writer.write_table(pa.table({"image": images, "caption": by_image}, schema))


def main() -> None:
    parser = argparse.ArgumentParser(description="How an audit's time and memory grow.")
    parser.add_argument("--pairs", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--pairs-only", action="store_true")
    arguments = parser.parse_args()
    first = None
    for pairs in arguments.pairs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            filling = multiprocessing.Process(target=fill, args=(folder, pairs, arguments.pairs_only))
            filling.start()
            filling.join()
            flags = (
                "--cache",
                folder / "cache",
                "--out",
                folder / "audit",
                *["--pairs-only"] * arguments.pairs_only,
            )
            run = measure("-c", AUDIT, "audit", folder / "pairs.parquet", *flags)
            noisy_share = json.loads((folder / "audit" / "summary.json").read_bytes())["noisy_share"]
        first = first or run
        growth = run.wall_seconds / first.wall_seconds
        print(
            f"{pairs:9,} pairs {run}  {growth:.1f} x the first; {noisy_share:.1%} found mismatched",
            flush=True,
        )


if __name__ == "__main__":
    main()
