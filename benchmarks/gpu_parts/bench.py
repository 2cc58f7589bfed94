"""How much is run, and where its files lie."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Size:
    is_real: bool
    """Whether the models have the real ones' sizes."""
    picture: tuple[int, int]
    pairs: int
    few_pairs: int
    """For the paths that are slowest on a CPU."""
    timed_pairs: int
    captioner: str
    batch_size: int


SIZES = {
    "real": Size(
        is_real=True,
        picture=(640, 480),
        pairs=64,
        few_pairs=8,
        timed_pairs=4000,
        captioner="small",
        batch_size=32,
    ),
    "tiny": Size(
        is_real=False, picture=(96, 72), pairs=16, few_pairs=4, timed_pairs=16, captioner="tiny", batch_size=4
    ),
}


@dataclass(frozen=True)
class Bench:
    folder: Path
    size: Size

    @property
    def hub(self) -> Path:
        return self.folder / "hub"

    @property
    def images(self) -> Path:
        return self.folder / "images"

    @property
    def pairs(self) -> Path:
        return self.images / "pairs.jsonl"

    @property
    def few_pairs(self) -> Path:
        return self.images / "few.jsonl"

    @property
    def timed_pairs(self) -> Path:
        return self.images / "timed.jsonl"
