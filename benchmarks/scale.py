"""How an audit's time, memory and cache grow, with a stand-in for the backbone.

    python benchmarks/scale.py [--pairs 100000 1000000] [--captions 5] [--pairs-only] [--engine ray]

The stand-in is the tests' one-layer CLIP, so what is measured is everything but the real towers: reading,
decoding, every check, and writing the findings and the report. A tenth of the captions are another image's.
"""

from __future__ import annotations

import argparse
import io
import json
import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import measure

_IMAGES_PER_SHARD = 10_000
_MISMATCHED = 0.1


def make(folder: Path, pairs: int, captions: int) -> None:
    """Run in a process of its own, whose memory the audit's peak would otherwise start from."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from tiny import COLOURS, save_backbone

    save_backbone(folder / "backbone", "clip")
    (folder / "shards").mkdir()
    rng, names, palette = np.random.default_rng(0), list(COLOURS), np.array(list(COLOURS.values()))
    for start in range(0, pairs // captions, _IMAGES_PER_SHARD):
        count = min(_IMAGES_PER_SHARD, pairs // captions - start)
        rooms = rng.integers(len(names), size=(count, 2))
        # Random blocks keep rooms of the same colours from being copies of each other.
        blocks = palette[rooms].repeat(3, axis=1)[:, :, None] + rng.normal(0, 40, (count, 6, 6, 1))
        images = [_encoded(each) for each in blocks.clip(0, 255).astype(np.uint8).repeat(4, 1).repeat(4, 2)]
        told = rooms.repeat(captions, axis=0)
        told = (told + 2 * (rng.random((len(told), 1)) < _MISMATCHED)) % len(names)
        texts = [
            f"A {names[wall]} wall over a {names[floor]} floor #{n // 1000} #{n % 1000}"
            for n, (wall, floor) in enumerate(told, start * captions)
        ]
        by_image = [texts[n * captions : (n + 1) * captions] for n in range(count)]
        pq.write_table(
            pa.table({"image": images, "caption": by_image}), folder / "shards" / f"{start:09}.parquet"
        )


def _encoded(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "BMP")
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description="How an audit's time, memory and cache grow.")
    parser.add_argument("--pairs", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--captions", type=int, default=5, help="For each image.")
    arguments, flags = parser.parse_known_args()
    first = None
    for pairs in arguments.pairs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            making = multiprocessing.Process(target=make, args=(folder, pairs, arguments.captions))
            making.start()
            making.join()
            places = [each for name in ("backbone", "cache", "out") for each in (f"--{name}", folder / name)]
            run = measure("-m", "seensaid", "audit", folder / "shards", *places, *flags)
            noisy_share = json.loads((folder / "out" / "summary.json").read_bytes())["noisy_share"]
            cached = sum(path.stat().st_size for path in (folder / "cache").rglob("*") if path.is_file())
        first = first or run
        print(
            f"{pairs:9,} pairs {run}  {run.cpu_seconds / first.cpu_seconds:.1f} x the first; "
            f"{cached / 1e6:.0f} MB of cache; {noisy_share:.1%} found mismatched",
            flush=True,
        )


if __name__ == "__main__":
    main()
