"""Auditing in this process, or in the processes that torchrun started."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from seensaid.auditing.batching import batch_positions, is_own_sample, sample_positions
from seensaid.auditing.context import Context
from seensaid.auditing.parts import Parts
from seensaid.auditing.pipeline import Pipeline
from seensaid.auditing.reduction import Result, finish
from seensaid.auditing.registry import check_versions
from seensaid.auditing.saved import SavedPipeline
from seensaid.base.distributed import current_group, single_process
from seensaid.base.files import atomic, remove, work_folder
from seensaid.base.partitions import Partitions, Workers
from seensaid.base.progress import log, progress
from seensaid.base.storage import AnyPath
from seensaid.data import Dataset
from seensaid.features import ImageFeatures
from seensaid.features.encoder import SkippedImages
from seensaid.syntax import plain_text

# Up to these sizes an audit's features take about 4.5 GB with the default backbone. Larger ones are
# not cached.
_CACHED_IMAGES_WITH_CELLS, _CACHED_PAIRS = 50_000, 1_000_000


@contextmanager
def audit_locally(
    dataset: Dataset, context: Context, like: SavedPipeline | None, work: Path
) -> Iterator[Result | None]:
    """Yield the result in the first process, and None in the others. Scored batches lie beside `work`."""
    group = current_group()
    if like is None and is_own_sample(dataset):
        features = _encode_sample(dataset, context, whole=True)
        with single_process():
            yield _fit_on_whole(dataset, context, features) if group.is_main else None
        return

    identity = (
        dataset.fingerprint(),
        context.options,
        context.against_fingerprint,
        check_versions(),
        like and like.digest(),
    )
    is_cached = len(dataset) <= _CACHED_PAIRS and not (
        context.reads_cells and dataset.image_count > _CACHED_IMAGES_WITH_CELLS
    )
    if group.is_main:
        stopped = work_folder(work, "parts", identity)
        if is_cached:
            remove(stopped)  # Scoring again is cheap, and notices images that changed.
    group.barrier()
    folder = work_folder(work, "parts", identity)
    pipeline = _fitted(dataset, context, like, folder / "state")
    if pipeline is not None:
        batches = batch_positions(dataset)
        parts = Parts(folder)
        _score(
            pipeline, dataset, parts, batches, range(group.rank, len(batches), group.world_size), is_cached
        )
    group.barrier()
    if pipeline is None or not group.is_main:
        yield None
        return
    # Whatever is left was given to a process that does not share this cache.
    _score(pipeline, dataset, parts, batches, range(len(batches)), is_cached)
    context.encoder.unload()
    with single_process():
        collected = parts.collect(dict.fromkeys(map(str, range(len(batches))), 0), dataset.pair_ids)
        remove(shuffled := folder / "shuffled")
        yield finish(pipeline, Partitions([lambda: collected], Workers(folder=shuffled)))
    remove(folder)


def fit_on_sample(dataset: Dataset, context: Context, like: SavedPipeline | None) -> SavedPipeline | None:
    """With `like`, only what `--against` needs is fitted. Under torchrun, the first process gets it."""
    sample = dataset.take(sample_positions(dataset, context.options.seed, 1.0 if like is None else 0.01))
    features = _encode_sample(sample, context, whole=False)
    if not current_group().is_main:
        return None
    with single_process():
        if like is None:
            return SavedPipeline.of(Pipeline.fit(context, sample, features)[0])
        return SavedPipeline.of(like.restore(context).with_against(sample, features))


def _encode_sample(sample: Dataset, context: Context, whole: bool) -> ImageFeatures:
    """Under torchrun the processes share this work."""
    encoder = context.encoder
    encode = encoder.images if whole else encoder.some_images
    features = encode(sample, grid=context.reads_cells, measured=True)
    if current_group().world_size > 1 and context.has_text and sample.has_caption().any():
        encoder.texts(list(map(plain_text, sample.captions.filter(sample.has_caption()).to_pylist())))
    return features


def _fit_on_whole(dataset: Dataset, context: Context, features: ImageFeatures) -> Result:
    pipeline, part = Pipeline.fit(context, dataset, features)
    collected = part.collected(pipeline.gathers)
    return finish(pipeline, Partitions([lambda: collected]))


def _fitted(
    dataset: Dataset, context: Context, like: SavedPipeline | None, saved: AnyPath
) -> Pipeline | None:
    """None in a process that cannot see the first one's cache."""
    group = current_group()
    if like is not None and context.against is None:
        return like.restore(context)
    if not group.all_equal(saved.exists()) or not saved.exists():
        fitted = fit_on_sample(dataset, context, like)
        if fitted is not None:
            with atomic(saved) as scratch:
                fitted.write(scratch)
        group.barrier()
    return SavedPipeline.read(saved).restore(context) if saved.exists() else None


def _score(
    pipeline: Pipeline,
    dataset: Dataset,
    parts: Parts,
    batches: Sequence[np.ndarray],
    numbers: range,
    is_cached: bool,
) -> None:
    pending = [number for number in numbers if not parts.is_finished(str(number))]
    if 0 < len(pending) < len(numbers) and current_group().world_size == 1:
        log.info("Resuming after %d of %d batches", len(numbers) - len(pending), len(numbers))
    skipped = SkippedImages()
    with (
        single_process(),
        progress("Auditing pairs", sum(len(batches[number]) for number in pending)) as advance,
    ):
        for number in pending:
            with nullcontext() if is_cached else pipeline.context.without_caching():
                part = pipeline.score(dataset.take(batches[number]))
            parts.write(str(number), batches[number], part.collected(pipeline.gathers))
            skipped.add(part.dataset, part.features.faults)
            advance(len(batches[number]))
    skipped.log_rest()
