"""What a user asks of `clean`."""

from __future__ import annotations

from dataclasses import dataclass

from seensaid.base.choices import require_range
from seensaid.base.errors import InputError

MIN_SEEN = 0.8
"""A word that is added becomes a label, so it needs more certainty than one that is listed for review."""


@dataclass(frozen=True, kw_only=True)
class CleanOptions:
    drop: tuple[str, ...] = ()
    """Issues and warnings to drop, besides those that are dropped by default."""
    min_match: float | None = None
    """A cut to use in place of the audit's."""
    keep_best: float | None = None
    """The share of all pairs to keep, in place of the audit's cut."""
    drop_sentences: bool = False
    fix_words: bool = False
    append_unsaid: bool = False
    min_seen: float | None = None
    """Bounds `append_unsaid`. None stands for `MIN_SEEN`."""

    def __post_init__(self) -> None:
        if self.min_match is not None:
            require_range("--min-match", self.min_match, 0, 1)
        if self.keep_best is not None and not 0 < self.keep_best <= 1:
            raise InputError(f"--keep-best is {self.keep_best}, but must be a share: 0.3 keeps the best 30%.")
        if self.min_seen is not None:
            require_range("--min-seen", self.min_seen, 0, 1)
            if not self.append_unsaid:
                raise InputError("--min-seen bounds what --append-unsaid adds. Give that flag too.")

    @property
    def edits_captions(self) -> bool:
        return self.drop_sentences or self.fix_words or self.append_unsaid
