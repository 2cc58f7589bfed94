"""Time `seensaid audit` against the bare similarity loop, each as a whole process.

    python benchmarks/audit.py DATA [--images FOLDER] [--pairs 2000] [--skip ROW ...] [--loop-pairs N]

It takes the first caption of each of the first images, which must be files. Every audit but `again` starts
with no features cached. The towers' compilation, like the download, comes first and is timed apart.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from operator import attrgetter
from pathlib import Path

import numpy as np
from processes import Run, measure

from seensaid.base.files import write_json_lines
from seensaid.data import ReadOptions, read_dataset

CONVERT = """
import sys
from seensaid.features import Encoder
encoder = Encoder(cache=sys.argv[1], precision=sys.argv[2])
encoder._image_runner, encoder._text_runner
print(encoder.backbone.folder, encoder.signature.precision, sep="\\n")
"""
LOOPS = {"loop": [], "loop-onednn": ["--onednn"], "loop-bfloat16": ["--autocast"]}
AUDITS = {"audit": [], "quick": ["--quick"], "pairs-only": ["--pairs-only"]}
ROWS = (*LOOPS, *AUDITS, "again", "start")
FEWEST_PAIRS = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Time `seensaid audit` against a bare similarity loop.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=Path, help="The folder that image names are relative to.")
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--skip", nargs="+", choices=ROWS, default=[], metavar="ROW", help=", ".join(ROWS))
    parser.add_argument(
        "--loop-pairs", type=int, help="Run the loops on only this many pairs, and extrapolate their times."
    )
    parser.add_argument("--cpu-time", action="store_true", help="Compare CPU time, for a busy machine.")
    return parser.parse_args()


def extrapolated(fewest: Run, some: Run, factor: float) -> Run:
    """The start counts once, and the rest `factor` times."""
    wall, cpu = (start + factor * (part - start) for start, part in zip(fewest[:2], some[:2], strict=True))
    return some._replace(wall_seconds=wall, cpu_seconds=cpu)


def main() -> None:
    arguments = parse_arguments()
    images = arguments.images or arguments.data.parent
    dataset = read_dataset(arguments.data, ReadOptions(images=images))
    firsts = np.unique(dataset.image_index, return_index=True)[1][: arguments.pairs]
    names, captions = dataset.image_names.take(dataset.image_index[firsts]), dataset.captions.take(firsts)
    rows = [
        {"file_name": name, "caption": caption}
        for name, caption in zip(names.to_pylist(), captions.to_pylist(), strict=True)
    ]
    wanted = [row for row in ROWS if row not in arguments.skip]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def first(count: int) -> Path:
            write_json_lines(path := scratch / f"{count}.jsonl", rows[:count])
            return path

        conversion = measure("-c", CONVERT, scratch / "converted", arguments.precision)
        backbone, precision = conversion.output.decode().splitlines()
        print(f"{len(rows):,} pairs, {precision}\n{'conversion':14} {conversion}", flush=True)

        def loop(count: int, flags: list[str]) -> Run:
            return measure(Path(__file__).with_name("bare_loop.py"), first(count), images, backbone, *flags)

        def audit(count: int, flags: list[str], cache: str) -> Run:
            if not (scratch / cache).exists():
                shutil.copytree(scratch / "converted", scratch / cache)
            places = "--images", images, "--cache", scratch / cache, "--out", scratch / "out", "--overwrite"
            return measure("-m", "seensaid", "audit", first(count), *places, "--precision", precision, *flags)

        peers = {}
        for row in (row for row in LOOPS if row in wanted):
            count = min(arguments.loop_pairs or len(rows), len(rows))
            peers[row], note = loop(count, LOOPS[row]), ""
            if count < len(rows):
                factor = (len(rows) - FEWEST_PAIRS) / (count - FEWEST_PAIRS)
                peers[row] = extrapolated(loop(FEWEST_PAIRS, LOOPS[row]), peers[row], factor)
                note = f"  extrapolated from {count} pairs"
            print(f"{row:14} {peers[row]}{note}", flush=True)
        for row in (row for row in AUDITS if row in wanted):
            run = audit(len(rows), AUDITS[row], cache=row)
            clock = attrgetter("cpu_seconds" if arguments.cpu_time else "wall_seconds")
            ratios = (f"{clock(peer) / clock(run):.2f} x {name}" for name, peer in peers.items())
            print(f"{row:14} {run}  {', '.join(ratios)}", flush=True)
        if {"audit", "again"} <= set(wanted):
            print(f"{'again':14} {audit(len(rows), [], cache='audit')}", flush=True)
        if "start" in wanted:
            run = audit(FEWEST_PAIRS, ["--pairs-only"], cache="start")
            print(f"{'start':14} {run}  a whole --pairs-only audit of {FEWEST_PAIRS} pairs")


if __name__ == "__main__":
    main()
