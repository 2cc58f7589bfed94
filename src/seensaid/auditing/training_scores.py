"""What training takes from an audit: weights for pairs and words, and new images for rejected captions."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seensaid.auditing.batch import Batch
from seensaid.auditing.batching import batch_positions, is_own_sample, sample_positions
from seensaid.auditing.checks.mismatch import MatchState, pairing_of
from seensaid.auditing.context import Context
from seensaid.auditing.matching.margins import Embedded
from seensaid.auditing.matching.rematching import Rematching, rejected_pairs, rematch
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.pipeline import Pipeline
from seensaid.auditing.registry import checks_for
from seensaid.base.distributed import current_group, single_process
from seensaid.data import Dataset
from seensaid.features.search import chunks, unit
from seensaid.findings.record import Finding
from seensaid.syntax import plain_text
from seensaid.training.encoded import EncodedPairs

# A word that is surer than this counts in full, and need not be kept in memory.
_FULL_WEIGHT_FROM = 0.99


@dataclass(frozen=True, kw_only=True)
class PairScores:
    ids: pa.Array
    match: np.ndarray
    """1 where the audit gave none."""
    words: Sequence[dict[str, float]]
    """For each pair, the reliability of its less reliable words, in lower case."""
    is_informative: bool

    @classmethod
    def from_findings(cls, findings: Iterable[Finding]) -> PairScores:
        ids, match, words = [], [], []
        for finding in findings:
            ids.append(finding["id"])
            match.append(finding["match"])
            words.append(
                {
                    part: word["reliability"]
                    for word in finding["words"] or ()
                    if word["reliability"] is not None and word["reliability"] < _FULL_WEIGHT_FROM
                    for part in word["text"].lower().split()
                }
            )
        known = np.array(match, float)
        return cls(
            ids=pa.array(ids, pa.large_string()),
            match=np.nan_to_num(known, nan=1.0),
            words=words,
            is_informative=not np.isnan(known).all(),
        )

    def of(self, dataset: Dataset) -> PairScores:
        """Of the pairs of `dataset`, in its order."""
        rows = pc.index_in(dataset.pair_ids, self.ids).to_numpy()
        return replace(
            self, ids=dataset.pair_ids, match=self.match[rows], words=[self.words[row] for row in rows]
        )

    def fingerprint(self) -> str:
        return hashlib.sha256(self.match.tobytes() + repr(self.words).encode()).hexdigest()


def audit_for_training(
    train: EncodedPairs,
    seed: int,
    *,
    words: bool,
    use_text_tower: bool = True,
) -> tuple[Pipeline, PairScores]:
    """Run the audit's own pipeline, less the checks that give no weight."""
    options = CheckOptions(pairs_only=not words, quick=True, seed=seed, use_text_tower=use_text_tower)
    context, dataset = Context(options=options, encoder=train.encoder, lists_unsaid=False), train.dataset
    checks = checks_for(["verdict"], context)
    if current_group().world_size > 1 and context.has_text:
        train.encoder.texts(list(map(plain_text, dataset.captions.to_pylist())))
    sample = train if is_own_sample(dataset) else train.take(sample_positions(dataset, seed))
    with single_process():
        pipeline, scored = Pipeline.fit(context, sample.dataset, sample.features, checks)

        def in_batches() -> Iterator[Finding]:
            for batch in map(train.take, batch_positions(dataset)):
                yield from pipeline.score(batch.dataset, batch.features).findings()

        return pipeline, PairScores.from_findings(scored.findings() if sample is train else in_batches()).of(
            dataset
        )


def rematch_rejected(train: EncodedPairs, pipeline: Pipeline, match: np.ndarray) -> Rematching:
    """Search all of the training images, in the space that the mismatch check compares in."""
    state: MatchState = pipeline.states["mismatch"]
    _, firsts, distinct = np.unique(train.features.keys, return_index=True, return_inverse=True)
    images = (
        Embedded(unit(train.features.pooled[firsts[some]]), train.features.keys[firsts[some]])
        for some in chunks(len(firsts))
    )
    image_vectors = np.concatenate(
        [(state.space.images(each) if state.space else each.vectors).astype(np.float16) for each in images]
    )
    rejected, texts = rejected_pairs(match), [np.zeros((0, image_vectors.shape[1]), np.float16)]
    with single_process():
        for some in (train.take(rejected[chunk]) for chunk in chunks(len(rejected))):
            pairing = pairing_of(Batch(pipeline.context, some.dataset, some.features), state.space)
            texts.append(pairing.texts.vectors[pairing.text_rows].astype(np.float16))
    chosen = rematch(
        match,
        distinct[train.dataset.image_index],
        image_vectors,
        np.concatenate(texts),
        state.calibration.by_cosine,
    )
    return replace(chosen, images=firsts[chosen.images])
