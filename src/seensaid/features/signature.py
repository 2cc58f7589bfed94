"""Everything that decides a feature's value. Features with different signatures never mix."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from seensaid.base.choices import require_choice, require_range

STATIC = "int8-static"
PRECISIONS = (STATIC, "int8", "float16", "bfloat16", "float32")
LARGEST_GRID = 32


@dataclass(frozen=True, kw_only=True)
class Signature:
    backbone: str
    """A model's name on the Hugging Face Hub, or a folder."""
    revision: str
    """The Hub commit, or a hash of the folder's files."""
    preprocessing: str
    grid: int
    """Cells along each side of the grid."""
    precision: str

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, PRECISIONS)
        require_range("grid", self.grid, 1, LARGEST_GRID)

    @property
    def folder_name(self) -> str:
        """Names the cache folder. The grid size is left to the one store that depends on it."""
        digest = hashlib.sha256(f"{self.revision} {self.preprocessing}".encode()).hexdigest()[:12]
        return f"{self.backbone.replace(chr(92), '/').rsplit('/', 1)[-1]}-{self.precision}-{digest}"
