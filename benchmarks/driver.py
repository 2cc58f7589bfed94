"""The driver's peak memory on two local Ray nodes, from the scored shards of an audit to the cleaned copy.

    python benchmarks/driver.py [--pairs 100000 1000000]

No model runs. Parquet shards of 10,000 pairs, five to an image, get seeded fingerprints and findings in place
of scores. A tenth of the images are copies of one in another shard: half with its bytes, and half with 12% of
its code's bits flipped and noise in its thumbnail. The last shard is a test split.

The driver runs what follows scoring in `audit --engine ray`: duplicates, leaks between splits, stock phrases,
the findings, the summary and the report. Then it runs `clean --drop duplicate --keep-best 0.6 --changes`.
Another process finds the duplicates as an audit on one machine does, and compares every pair's result.
"""

from __future__ import annotations

import argparse
import hashlib
import io
import os
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from processes import measure

_SHARD_PAIRS, _CAPTIONS = 10_000, 5
_COPIES, _FLIPPED_BITS, _MISMATCHED = 0.1, 0.12, 0.1


def make(folder: Path, pairs: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from seensaid.auditing.engines.tasks import record_task
    from seensaid.auditing.parts import Parts

    rng, count, in_shard = np.random.default_rng(0), pairs // _CAPTIONS, _SHARD_PAIRS // _CAPTIONS
    is_copy = rng.random(count) < _COPIES
    sources, shards = rng.choice(np.flatnonzero(~is_copy), count), np.arange(count) // in_shard
    is_copy &= shards[sources] != shards
    pictures = np.where(is_copy, sources, np.arange(count))
    is_altered = is_copy & (rng.random(count) < 0.5)
    np.savez(folder / "planted", pictures=pictures, is_altered=is_altered)
    # Like real codes, these vary mostly along a few directions.
    latents = rng.standard_normal((count, 64), np.float32)[pictures] / np.arange(1, 65, dtype="f") ** 0.5
    directions, blocks = (
        rng.standard_normal((64, 384), np.float32),
        rng.integers(20, 236, (count, 97), np.uint8),
    )
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "BMP")
    contents = [
        file.getvalue()[:-8] + int(n).to_bytes(8) for n in np.where(is_altered, np.arange(count), pictures)
    ]
    (folder / "shards").mkdir()
    for shard in range(shards[-1] + 1):
        images = np.flatnonzero(shards == shard)
        captions = [[f"Picture {n}, as caption {k} tells it." for k in range(_CAPTIONS)] for n in images]
        table = pa.table({"image": [contents[n] for n in images], "caption": captions})
        pq.write_table(table, folder / "shards" / f"{shard:05}.parquet")
    for task in _survey(folder).tasks():
        images, dataset = np.flatnonzero(shards == task.number), task.shard.read()
        altered, own = is_altered[images, None], blocks[pictures[images]]
        flips = altered & (rng.random((len(images), 384)) < _FLIPPED_BITS)
        thumbnails = np.hstack(
            [own[:, :25].reshape(-1, 5, 5).repeat(4, 1).repeat(4, 2).reshape(-1, 400), own[:, 25:]]
        )
        prints = {
            "picture_codes": np.packbits((latents[images] @ directions > 0) ^ flips, axis=1),
            "picture_thumbnails": thumbnails + altered * rng.integers(0, 4, thumbnails.shape, np.uint8),
            "picture_is_blank": np.zeros(len(images), bool),
            "picture_area": rng.integers(10_000, 1_000_000, len(images)),
            "blurry": np.zeros(len(images), bool),
        }
        digests = [hashlib.sha256(contents[n]).digest()[:16] for n in images]
        scored = _scored(dataset, prints, digests, rng, split_rank=2 * (task.number == shards[-1]))
        Parts(folder / "work").write(name := f"{task.number}-0", np.arange(len(dataset)), scored)
        record_task(folder / "work", task, dataset, [name])


def _scored(
    dataset: Any,
    prints: dict[str, np.ndarray],
    digests: list[bytes],
    rng: np.random.Generator,
    split_rank: int,
) -> Any:
    from seensaid.auditing.results import PAIR_FACTS, Collected
    from seensaid.base.partitions import hashes
    from seensaid.findings.record import Finding

    count, images, rows = len(dataset), dataset.image_index, list(dataset.rows())
    match = (rng.random(count) / 2 + 0.5 * (rng.random(count) >= _MISMATCHED)).round(4)
    captions = hashes(row["caption"] for row in rows)
    gathered = {name: column[images] for name, column in prints.items()} | {
        "picture_keys": np.frombuffer(b"".join(digests), "<u8")[::2][images],
        "name_hash": hashes(row["image"] for row in rows),
        "caption_hash": captions,
        "text_hash": captions,
        "is_unnamed": np.ones(count, bool),
        "split_rank": np.full(count, split_rank, np.int8),
        "boilerplate": np.zeros(count, bool),
        "match": match,
        "similarity": match / 5,
    }
    blank = dict.fromkeys(Finding.__annotations__) | {"warnings": []}
    findings = (
        blank
        | row
        | {
            "match": each,
            "similarity": each / 5,
            "image_hash": digests[image].hex(),
            "issues": ["mismatched"] * (each < 0.5),
        }
        for row, each, image in zip(rows, match.tolist(), images.tolist(), strict=True)
    )
    facts = np.full(count, np.array((True, True, True, split_rank), PAIR_FACTS))
    return Collected(findings, facts, gathered, dataset.pair_ids)


def _survey(folder: Path) -> Any:
    from seensaid.auditing.engines.ray import Survey
    from seensaid.data import ReadOptions

    return Survey.of(folder / "shards", ReadOptions(), [])


def _pipeline() -> Any:
    from seensaid.auditing.checks.boilerplate import Boilerplate
    from seensaid.auditing.checks.duplicate import Duplicate
    from seensaid.auditing.pipeline import Pipeline

    return Pipeline(None, [(Duplicate(), None), (Boilerplate(), None)], ("mismatched",))


def _peak() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def drive(folder: Path, address: str) -> None:
    import seensaid
    from seensaid.auditing.engines.tasks import collect
    from seensaid.auditing.reduction import finish
    from seensaid.base.ray_session import connected, workers_of
    from seensaid.findings.summary import AuditFacts
    from seensaid.reviewing.sharded import write_sharded_audit

    with connected(address) as ray:
        workers, survey, pipeline = workers_of(ray), _survey(folder), _pipeline()
        print(f"  the driver's peak: {_peak()} once connected", end="")
        scored, outline = collect(workers, folder / "work", survey.tasks(), survey.shards.label)
        result = finish(pipeline, scored)
        print(f", {_peak()} after duplicates", end="")
        facts = AuditFacts(
            noisy_share=result.noisy_share,
            noisy_share_interval=None,
            total_pairs=sum(outline.shard_pairs),
            fingerprint="",
            settings={},
            notes=(),
        )
        audit = write_sharded_audit(
            folder / "audit",
            outline,
            result.findings,
            facts,
            {},
            lambda some: survey.read_images(workers, some),
        )
        print(f", {_peak()} after the report", end="")
        options = {"drop": "duplicate", "keep_best": 0.6, "changes": folder / "changes.csv", "engine": "ray"}
        cleaned = seensaid.clean(folder / "shards", findings=audit, out=folder / "clean", **options)
        print(f", {_peak()} after clean, which kept {cleaned.kept:,}")


def compare(folder: Path) -> None:
    import pyarrow as pa

    from seensaid.auditing.parts import Parts
    from seensaid.auditing.reduction import finish
    from seensaid.base.partitions import Partitions, Workers
    from seensaid.findings.parquet import read_parts

    pictures, is_altered = np.load(folder / "planted.npz").values()
    pairs, fields = len(pictures) * _CAPTIONS, ("id", "duplicate_of", "issues", "warnings")
    starts = {f"{number}-0": start for number, start in enumerate(range(0, pairs, _SHARD_PAIRS))}
    collected = Parts(folder / "work").collect(starts, pa.array(np.arange(pairs)).cast(pa.string()))
    (here,) = finish(
        _pipeline(), Partitions([lambda: collected], Workers(folder=folder / "here"))
    ).findings.loaders
    differing, groups = 0, np.arange(len(pictures))
    for own, other in zip(here(), read_parts(folder / "audit" / "findings", fields), strict=True):
        differing += any(own[name] != other[name] for name in fields)
        if other["duplicate_of"] is not None:
            groups[int(other["id"]) // _CAPTIONS] = int(other["duplicate_of"]) // _CAPTIONS
    is_found, is_exact = groups == groups[pictures], (pictures != np.arange(len(pictures))) & ~is_altered
    print(
        f"  one machine's peak: {_peak()}; {differing:,} pairs differ from Ray's\n"
        f"  found: {is_found[is_exact].sum():,} of {is_exact.sum():,} exact copies, "
        f"{is_found[is_altered].sum():,} of {is_altered.sum():,} altered ones, "
        f"and {(pictures[groups] != pictures).sum():,} false ones"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="The driver's peak memory on two local Ray nodes.")
    parser.add_argument("--pairs", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    from ray.cluster_utils import Cluster

    from seensaid.base.ray_session import without_usage_reports

    node = {"num_cpus": 1, "object_store_memory": 200 * 2**20, "include_dashboard": False}
    with without_usage_reports():
        cluster = Cluster(initialize_head=True, head_node_args=node)
    try:
        cluster.add_node(**node)
        for pairs in arguments.pairs:
            with tempfile.TemporaryDirectory() as folder:
                measure(__file__, "make", folder, str(pairs))
                driver = measure(__file__, "drive", folder, cluster.address)
                print(f"{pairs:,} pairs\n{driver.output.decode()}  its CPU time: {driver.cpu_seconds:.0f} s")
                alone = measure(__file__, "compare", folder)
                print(
                    f"{alone.output.decode()}  CPU time of one machine: {alone.cpu_seconds:.0f} s", flush=True
                )
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    match sys.argv[1:]:  # Each step is a process of its own, so that its peak is its own.
        case ["make", folder, pairs]:
            make(Path(folder), int(pairs))
        case ["drive", folder, address]:
            drive(Path(folder), address)
        case ["compare", folder]:
            compare(Path(folder))
        case _:
            main()
