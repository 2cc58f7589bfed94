"""Grade the image warnings on altered copies of real images, beside cleanvision on the same files.

    python benchmarks/duplicates.py DATA [--images 500] [--copies 250] [--faults 25] [--partitions 1]

The first `images` of DATA stay untouched, and the first `copies` of those get one altered copy each. Further
images are spoiled, `faults` in each way. A duplicate counts as right if it is grouped with its own original.
The peer is installed with `pip install cleanvision`, and runs with its default settings. With `partitions`,
the images are searched as those of a dataset that needs so many.

It also gives the warnings' share of the CPU time of the quickest audit, --pairs-only. That holds for a first
run, which finds none of these images in the cache.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import io
import tempfile
import time
from collections.abc import Callable
from itertools import combinations, cycle, product
from pathlib import Path

import numpy as np
from cleanvision import Imagelab

import seensaid
from seensaid.auditing.checks.boilerplate import Boilerplate
from seensaid.auditing.checks.duplicate import Duplicate
from seensaid.auditing.checks.image_quality import ImageQuality
from seensaid.base import partitions
from seensaid.base.files import write_json_lines
from seensaid.data import decode_image, read_dataset
from seensaid.experiments import alterations
from seensaid.experiments.alterations import FAULTS, jpeg
from seensaid.features import decoding

COPIES = alterations.COPIES | alterations.EDITS
PEER_ISSUES = {"blurry": "blurry", "dark": "dark", "blank": "low_information", "tiny": "odd_size"}


def write_images(folder: Path, arguments: argparse.Namespace) -> list[dict[str, str]]:
    """A file is named by its picture's number and what was done to it."""
    dataset, rng = read_dataset(arguments.data), np.random.default_rng(0)
    captions = dataset.captions.take(np.unique(dataset.image_index, return_index=True)[1]).to_pylist()
    copies, faults, rows = cycle(COPIES), cycle(FAULTS), []
    for number, content in enumerate(dataset.read_images(range(arguments.images + 4 * arguments.faults))):
        picture = decode_image(content)
        kinds = ["untouched"] if number < arguments.images else [next(faults)]
        for kind in kinds + ([next(copies)] if number < arguments.copies else []):
            alter, name = (COPIES | FAULTS).get(kind), f"{number}-{kind}.jpg"
            (folder / name).write_bytes(jpeg(alter(picture, rng) if alter else picture))
            rows.append({"id": name, "image": name, "caption": captions[number]})
    return rows


def time_warnings() -> list[float]:
    """The list fills with the CPU seconds of each call that an audit makes for its warnings."""
    seconds: list[float] = []

    def timed(function: Callable) -> Callable:
        @functools.wraps(function)
        def call(*arguments: object) -> object:
            started = time.thread_time()
            result = function(*arguments)
            seconds.append(time.thread_time() - started)
            return result

        return call

    decoding.measure = timed(decoding.measure)
    for check, step in product((Boilerplate, Duplicate, ImageQuality), ("fit", "score", "reduce")):
        setattr(check, step, timed(getattr(check, step)))
    return seconds


def ours(table: Path) -> tuple[list[set[str]], dict[str, set[str]]]:
    findings = list(seensaid.audit(table, pairs_only=True).findings())
    groups: dict[str, set[str]] = {}
    for finding in findings:
        groups.setdefault(finding["duplicate_of"] or finding["id"], set()).add(finding["id"])
    warned = {name: {each["id"] for each in findings if name in each["warnings"]} for name in FAULTS}
    return list(groups.values()), warned


def peer(folder: Path) -> tuple[list[set[str]], dict[str, set[str]]]:
    issues = [*PEER_ISSUES.values(), "exact_duplicates", "near_duplicates"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        lab = Imagelab(data_path=str(folder), verbose=False)
        lab.find_issues({name: {} for name in issues}, n_jobs=1, verbose=False)
    groups = [{Path(each).name for each in paths} for name in issues[-2:] for paths in lab.info[name]["sets"]]
    flagged = {name: lab.issues.index[lab.issues[f"is_{own}_issue"]] for name, own in PEER_ISSUES.items()}
    return groups, {name: {Path(each).name for each in paths} for name, paths in flagged.items()}


def grade(names: list[str], groups: list[set[str]], warned: dict[str, set[str]]) -> dict[str, float]:
    def of_kind(*kinds: str) -> set[str]:
        return {name for name in names if name.partition("-")[2].removesuffix(".jpg") in kinds}

    def share(some: set[str], *kinds: str) -> float:
        return len(some & of_kind(*kinds)) / len(of_kind(*kinds))

    # Two blank images of one colour are fairly called copies.
    pairs = {pair for group in groups for pair in combinations(sorted(group - of_kind("blank")), 2)}
    right = {pair for pair in pairs if len({name.partition("-")[0] for name in pair}) == 1}
    found, wrong = ({name for pair in each for name in pair} for each in (right, pairs - right))
    return {
        "duplicates, precision": len(right) / max(1, len(pairs)),
        "duplicates, recall": share(found, *COPIES),
        **{f"  {kind}": share(found, kind) for kind in COPIES},
        **{f"{kind}, recall": share(warned[kind], kind) for kind in FAULTS},
        "untouched, any wrong warning": share(wrong.union(*warned.values()), "untouched"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Grade the image warnings beside cleanvision.")
    parser.add_argument("data")
    for name, default in (("--images", 500), ("--copies", 250), ("--faults", 25), ("--partitions", 1)):
        parser.add_argument(name, type=int, default=default)
    arguments, seconds = parser.parse_args(), time_warnings()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_json_lines(folder / "pairs.jsonl", rows := write_images(folder, arguments))
        partitions.PARTITION_PAIRS = -(-len(rows) // arguments.partitions)
        names, results = [row["id"] for row in rows], []
        for run, source in ((ours, folder / "pairs.jsonl"), (peer, folder)):
            started = time.process_time()
            results.append(
                grade(names, *run(source)) | {"CPU seconds, in all": time.process_time() - started}
            )
    print(f"{'':30} {'seensaid':>10} {'cleanvision':>12}")
    for figure in results[0]:
        print(f"{figure:30} {results[0][figure]:10.3f} {results[1][figure]:12.3f}")
    print(
        f"Warnings: {sum(seconds):.1f} s, {sum(seconds) / results[0]['CPU seconds, in all']:.1%} of the audit"
    )


if __name__ == "__main__":
    main()
