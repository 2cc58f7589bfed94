"""What the summary says of languages. It is counted from the findings, so it also holds under `--like`."""

from __future__ import annotations

from collections import Counter

from seensaid.findings.record import Finding
from seensaid.language.names import listed_names


class LanguageTally:
    def __init__(self) -> None:
        self._pairs: Counter[str] = Counter()
        self._with_words: set[str] = set()
        self._with_checked_words: set[str] = set()

    def add(self, finding: Finding) -> None:
        if not (code := finding.get("language")):
            return
        self._pairs[code] += 1
        if code not in self._with_checked_words and (words := finding["words"]):
            self._with_words.add(code)
            if any(word["reliability"] is not None for word in words):
                self._with_checked_words.add(code)

    def merge(self, other: LanguageTally) -> None:
        self._pairs.update(other._pairs)
        self._with_words |= other._with_words
        self._with_checked_words |= other._with_checked_words

    def counts(self) -> dict[str, int]:
        """The commonest first."""
        return dict(self._pairs.most_common())

    def notes(self) -> list[str]:
        others = [code for code in self.counts() if code != "en" and code in self._with_words]
        notes = []
        if partly := [code for code in others if code in self._with_checked_words]:
            notes.append(
                f"In {listed_names(partly)}, only words for objects, scenes and colours were checked."
            )
        if unchecked := [code for code in others if code not in partly]:
            count = sum(self._pairs[code] for code in unchecked)
            captions = f"{count:,} of {self._pairs.total():,} captions"
            notes.append(f"Words were not checked in {listed_names(unchecked)} ({captions}).")
        return notes
