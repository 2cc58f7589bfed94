"""The classifiers' inputs, in groups that are each either there or missing."""

from __future__ import annotations

import numpy as np

from seensaid.auditing.words.claims import KINDS
from seensaid.auditing.words.classifier import Features
from seensaid.auditing.words.evidence import Evidence, EvidenceSources
from seensaid.auditing.words.gathering import BatchEvidence, Spread, WordStatistics
from seensaid.auditing.words.reference import Usage
from seensaid.auditing.words.table import SETTINGS, ClaimTable


def padded(values: np.ndarray, columns: np.ndarray, missing: float = np.nan) -> np.ndarray:
    """`values[columns]`, where a term beyond them has none."""
    return np.append(values, missing)[np.minimum(columns, len(values))]


def presence_features(
    evidence: Evidence,
    columns: np.ndarray,
    statistics: WordStatistics,
    usage: Usage | None,
    sources: EvidenceSources,
) -> Features:
    """Whether each term is in its image. `usage` is None if it was measured with another backbone."""

    def against(values: np.ndarray, spread: Spread) -> list[np.ndarray]:
        mean, deviation, lift = (padded(each, columns) for each in spread)
        return [(values - mean) / deviation, lift]

    usual = Usage(*(padded(each, columns) for each in usage or [np.zeros(0)] * len(Usage._fields)))
    (unsaid, unsaid_spread), (said, said_spread) = sources.tagger_usual[:, :, columns]
    return _stacked(
        dataset=[
            evidence.context,
            *against(evidence.context, statistics.context),
            np.log1p(padded(statistics.images_said, columns)),
        ],
        whole=[evidence.whole, evidence.centred, evidence.whole_share],
        whole_in_dataset=[
            *against(evidence.whole, statistics.whole),
            padded(statistics.whole.deviation, columns),
        ],
        cells=[evidence.cell, evidence.share, evidence.area],
        cells_in_dataset=against(evidence.share, statistics.share),
        mention=[evidence.mention, evidence.mention_cells, sources.mention_bias[columns]],
        reference=[usual.log_frequency, evidence.whole - usual.whole_when_said, usual.whole_lift],
        reference_cells=[
            evidence.share - usual.share_when_said,
            evidence.share - usual.share_mean,
            usual.share_lift,
        ],
        tagger=[
            evidence.tagger,
            (evidence.tagger - said) / (said_spread + 1),
            (evidence.tagger - unsaid) / (unsaid_spread + 0.1),
            said - unsaid,
        ],
        tagger_seen=[evidence.seen],
    )


def claim_features(table: ClaimTable, evidence: BatchEvidence, other_captions: np.ndarray) -> Features:
    """What kind of claim each is, and how it fares against its alternatives."""
    own, other, contrast = evidence.own, evidence.of_replacement, evidence.contrast
    is_modifier = np.array([claim.is_modifier for claim in table.claims])
    return _stacked(
        claim=[
            *(table.kinds == np.arange(len(KINDS))[:, None]),
            *(table.settings == np.arange(len(SETTINGS))[:, None]),
            is_modifier,
            other_captions,
            evidence.similarity,
        ],
        dataset_contrast=[other.context],
        whole_contrast=[own.whole - other.whole, contrast.whole],
        cells_contrast=[other.share, own.cell - other.cell, contrast.bound],
        mention_contrast=[other.mention, contrast.mention, contrast.bound_mention],
        tagger_contrast=[other.tagger],
    )


def shortfalls(features: Features) -> np.ndarray:
    """[rows, 3]: how far the whole image and the best cell are from their usual scores, and a constant."""
    whole, cells = features["reference"][:, 1], features["reference_cells"][:, 0]
    return np.column_stack([whole, np.nan_to_num(cells), np.ones(len(whole))])


def _stacked(**groups: list[np.ndarray]) -> Features:
    return {name: np.stack(values, axis=1).astype(np.float32) for name, values in groups.items()}
