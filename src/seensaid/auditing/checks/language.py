"""Which language is each caption in?"""

from __future__ import annotations

from seensaid.auditing.batch import Batch
from seensaid.auditing.check import Check, Columns
from seensaid.language.detection import LanguagePrior, Likelihoods, language_likelihoods
from seensaid.language.names import language_name

_LEAST_SHARE_NAMED = 0.01
_MOST_NAMED = 12


class CaptionLanguage(Check[LanguagePrior]):
    name = "language"

    def fit(self, sample: Batch) -> LanguagePrior:
        return LanguagePrior.fit(_likelihoods(sample))

    def score(self, state: LanguagePrior, batch: Batch) -> Columns:
        return {"language": [state.choose(each) for each in _likelihoods(batch)]}

    def notes(self, state: LanguagePrior) -> list[str]:
        shares = [(code, share) for code, share in state.shares.items() if share >= _LEAST_SHARE_NAMED]
        if all(code == "en" for code, _ in shares):
            return []
        named = ", ".join(f"{language_name(code)} ({share:.0%})" for code, share in shares[:_MOST_NAMED])
        return [f"The captions are in {named}{' and more' * (len(shares) > _MOST_NAMED)}."]


def _likelihoods(batch: Batch) -> list[Likelihoods]:
    if "languages" not in batch.memo:
        found = {caption: language_likelihoods(caption) for caption in dict.fromkeys(batch.captions)}
        batch.memo["languages"] = [found[caption] for caption in batch.captions]
    return batch.memo["languages"]
