"""What a user can say about how pairs are checked. It is saved with the fitted state."""

from __future__ import annotations

from dataclasses import dataclass

from seensaid.base.choices import require_range
from seensaid.base.errors import InputError


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    thorough: bool = False
    pairs_only: bool = False
    keep: tuple[str, ...] = ()
    """Words that are never blamed."""
    seed: int = 0
    tagger: str | None = None
    """The folder of a tagger that adds evidence on words."""
    verifier: str | None = None
    """The second model of a thorough audit."""
    verifier_is_served: bool = False
    use_text_tower: bool = True
    """Without it, matching is learned from the dataset alone, and no caption is encoded."""

    def __post_init__(self) -> None:
        if self.pairs_only and (self.thorough or self.tagger is not None):
            raise InputError(
                "--pairs-only skips the words that --thorough and --tagger check. Drop one of them."
            )
        require_range("seed", self.seed, 0)
