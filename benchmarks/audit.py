"""Time `seensaid audit` against the bare similarity loop, each as a whole process.

    python benchmarks/audit.py PAIRS.jsonl [--images FOLDER]

Each line needs `file_name` and `caption`. A cold run has no features; the one-time conversion to 8 bits, like
the download, comes before it and is timed apart.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from processes import measure

from seensaid.base import defaults

CONVERT = """
import sys
from seensaid.features import Encoder
encoder = Encoder(cache=sys.argv[1])
encoder._image_runner, encoder._text_runner
print(encoder.backbone.folder, end="")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description="Time `seensaid audit` against a bare similarity loop.")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--images", type=Path, help="The folder that image names are relative to.")
    arguments = parser.parse_args()
    images = arguments.images or arguments.pairs.parent
    with tempfile.TemporaryDirectory() as scratch:
        cache, other_cache, out = (Path(scratch, name) for name in ("cache", "other", "audit"))
        conversion = measure("-c", CONVERT, cache)
        print(f"{'conversion':12} {conversion}  of {defaults.BACKBONE}", flush=True)
        shutil.copytree(cache, other_cache)
        audit = "-m", "seensaid", "audit", arguments.pairs, "--images", images, "--out", out, "--overwrite"
        peer = measure(
            Path(__file__).with_name("bare_loop.py"), arguments.pairs, images, conversion.output.decode()
        )
        print(f"{'bare loop':12} {peer}", flush=True)
        cold = measure(*audit, "--cache", cache)
        print(f"{'cold':12} {cold}  {peer.wall_seconds / cold.wall_seconds:.2f} x the loop", flush=True)
        warm = measure(*audit, "--cache", cache)
        print(f"{'warm':12} {warm}  {warm.wall_seconds / cold.wall_seconds:.1%} of cold", flush=True)
        thorough = measure(*audit, "--cache", other_cache, "--thorough")
        print(f"{'--thorough':12} {thorough}  {peer.wall_seconds / thorough.wall_seconds:.2f} x the loop")


if __name__ == "__main__":
    main()
