"""Run each path that uses a GPU, compare its outputs with the CPU's, and time the audit against the loop.

    python benchmarks/gpu.py [RESULTS.json] [--only PREFIX ...] [--size tiny] [--pairs N] [--seconds 460]

The models have seeded weights and the pictures are drawn, so nothing is downloaded. The exit code is 1 unless
every step passes. Without a GPU the CPU is compared with itself, and only the tiny size can pass.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpu_parts.bench import SIZES, Bench
from gpu_parts.steps import PREPARATION, STEPS
from gpu_parts.worker import StepError, Worker

from seensaid.base.files import write_json

# So that a step that hangs leaves time for the others.
LARGEST_SHARE_OF_A_STEP = 1 / 3


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Check and time seensaid on this machine's GPU.")
    parser.add_argument("results", type=Path, nargs="?", help="A JSON file, written again after each step.")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help=", ".join(STEPS))
    parser.add_argument("--size", choices=SIZES, default="real")
    parser.add_argument("--pairs", type=int, help="How many pairs are timed.")
    parser.add_argument("--seconds", type=float, default=460, help="What is not done by then is left out.")
    arguments = parser.parse_args(words)
    for prefix in arguments.only:
        if not any(name.startswith(prefix) for name in STEPS):
            parser.error(f"no step starts with {prefix!r}. The steps are {', '.join(STEPS)}.")
    return arguments


def main(words: Sequence[str]) -> int:
    arguments = parse_arguments(words)
    size, deadline = SIZES[arguments.size], time.monotonic() + arguments.seconds
    size = replace(size, timed_pairs=arguments.pairs or size.timed_pairs)
    steps = PREPARATION | {name: step for name, step in STEPS.items() if name.startswith((*arguments.only,))}
    results: dict[str, dict] = {name: {"status": "not run"} for name in steps}
    with tempfile.TemporaryDirectory() as folder, Worker() as worker:
        bench = Bench(Path(folder), size)
        # The seeded models lie there under the real ones' names, so each command runs with its defaults.
        os.environ.update(HF_HUB_CACHE=str(bench.hub), HF_HUB_OFFLINE="1")
        for name, step in steps.items():
            if (left := deadline - (started := time.monotonic())) > 0:
                try:
                    seconds = min(left, LARGEST_SHARE_OF_A_STEP * arguments.seconds)
                    checks = worker.call(step, bench, seconds=seconds)
                    status = "passed" if all(check.passed for check in checks) else "failed"
                    results[name] = {"status": status, "checks": [check._asdict() for check in checks]}
                except StepError as error:
                    results[name] = {"status": "error", "error": str(error)}
                results[name]["seconds"] = round(time.monotonic() - started, 1)
            show(name, results[name])
            if arguments.results:
                write_json(arguments.results, results)
    return int(any(result["status"] != "passed" for result in results.values()))


def show(name: str, result: dict) -> None:
    lines = [f"{name:24} {result['status']:8}" + (f"{result['seconds']:6} s" if "seconds" in result else "")]
    lines += [f"  {' ' if each['passed'] else '!'} {each['text']}" for each in result.get("checks", ())]
    print(*lines, *result.get("error", "").splitlines(), sep="\n", flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
