"""`watermark`, `placeholder` and `lost_image`: what a crawl fetches in place of a clean picture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.auditing.context import Context
from seensaid.auditing.pictures.classifiers import Classifiers, classifiers_for
from seensaid.base.partitions import Partitions, Table


class WebPicture(Check[Classifiers]):
    name = "web_picture"
    reads_captions = False
    gathers = ("placeholder", "similarity")

    def applies(self, context: Context) -> bool:
        return classifiers_for(context.encoder.backbone) is not None

    def fit(self, sample: Batch) -> Classifiers:
        classifiers = classifiers_for(sample.context.encoder.backbone)
        assert classifiers is not None
        return classifiers

    def score(self, state: Classifiers, batch: Batch) -> Columns:
        return {
            "watermark": state.watermark.finds(batch.image_vectors)[batch.images],
            "placeholder": state.placeholder.finds(batch.image_vectors)[batch.images],
        }

    def partition(self, pairs: Partitions[Table], count: int) -> Partitions[Table]:
        return pairs  # No pair's result depends on another.

    def reduce(self, state: Classifiers, columns: Mapping[str, np.ndarray], ids: Sequence[str]) -> Columns:
        """A card that its caption describes is the picture that was meant, as in a set of screenshots.

        One whose caption is about something else has replaced that picture.
        """
        found = columns["placeholder"]
        similarity = columns.get("similarity", np.zeros(len(found)))  # 0 where there is no caption
        found = found & ~(similarity > state.least_similarity_of_a_description)
        return {"placeholder": found, "lost_image": found & (similarity != 0) & ~np.isnan(similarity)}
