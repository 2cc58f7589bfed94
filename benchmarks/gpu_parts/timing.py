"""The audit against the bare loop, each as a whole process that starts from JPEG files."""

from __future__ import annotations

from pathlib import Path

from processes import measure

from gpu_parts.bench import Bench
from gpu_parts.comparison import Check
from gpu_parts.models import snapshot
from gpu_parts.paths import Side
from gpu_parts.pictures import write_pairs
from seensaid.base import defaults
from seensaid.base.files import read_json, write_json

TARGET = 3.0


def time_audit(bench: Bench, flags: tuple[str, ...]) -> list[Check]:
    loop_seconds, side, name = _loop_seconds(bench), Side.on_device(bench), "".join(("timed", *flags))
    places = "--cache", bench.folder / name / "cache", "--out", bench.folder / name / "audit"
    precision = "--precision", side.encoding["precision"]
    run = measure("-m", "seensaid", "audit", bench.timed_pairs, *places, *precision, *flags)
    ratio = loop_seconds / run.wall_seconds
    text = f"{bench.size.timed_pairs:,} pairs: {run}, {ratio:.2f} x the loop's {loop_seconds:.2f} s"
    return [Check(ratio >= TARGET, f"{text}, at least {TARGET}") if bench.size.is_real else Check(True, text)]


def _loop_seconds(bench: Bench) -> float:
    """The first step that needs the pictures and the loop's time pays for them."""
    if not (path := bench.folder / "loop.json").exists():
        write_pairs(bench.timed_pairs, bench.size.timed_pairs, bench.size.picture)
        script = Path(__file__).parents[1] / "bare_loop.py"
        run = measure(script, bench.timed_pairs, bench.images, snapshot(bench, defaults.BACKBONE))
        write_json(path, {"seconds": run.wall_seconds})
    return read_json(path)["seconds"]
