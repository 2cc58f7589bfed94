"""Objects that a caption names and its picture lacks, counted as in CHAIR (Rohrbach et al. 2018)."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from seensaid.data import Dataset
from seensaid.data.objects import read_objects
from seensaid.training.encoded import captions_by_image


class ClassNames:
    def __init__(self, words: Mapping[str, Sequence[str]]) -> None:
        """`words` are those that name each class."""
        self._classes: dict[str, set[str]] = {}
        for name, spellings in words.items():
            for word in spellings:
                self._classes.setdefault(word, set()).add(name)
        # Longer names go first, so that a hot dog is not a dog as well.
        longest_first = sorted(self._classes, key=len, reverse=True)
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")

    def named_in(self, text: str) -> set[str]:
        return set().union(*(self._classes[word] for word in self._pattern.findall(text.lower())))

    def true_of(self, dataset: Dataset, labels: Path) -> list[set[str]]:
        """For each image, the classes that its labels or its own captions have."""
        objects = read_objects(labels, dataset)
        return [
            {name for name, is_there in zip(objects.classes, present, strict=True) if is_there}.union(
                *map(self.named_in, captions)
            )
            for present, captions in zip(objects.present, captions_by_image(dataset), strict=True)
        ]

    def counts(self, captions: Sequence[str], true: Sequence[set[str]]) -> tuple[list[int], list[int]]:
        """For each caption, how many classes it invents, and how many true ones it names."""
        named = list(zip(map(self.named_in, captions), true, strict=True))
        return [len(said - there) for said, there in named], [len(said & there) for said, there in named]
