"""Loading an audit's models, on the device, cache and server that a caller chose."""

from __future__ import annotations

from dataclasses import dataclass, field

from seensaid.auditing.claims.scorers.choosing import verifier_of, with_verifier
from seensaid.auditing.context import Context
from seensaid.auditing.options import CheckOptions
from seensaid.auditing.pipeline import Pipeline
from seensaid.auditing.saved import SavedPipeline
from seensaid.base.files import Location, StrPath
from seensaid.features import Encoder
from seensaid.findings.folder import STATE_FOLDER, Audit
from seensaid.vlm import ModelChoice


@dataclass(frozen=True, kw_only=True)
class Hardware:
    device: str
    cache: StrPath | None
    verifier_url: str | None = field(default=None, repr=False)
    uses_verifier: bool = True
    """False scores as if the audit had had none."""

    @property
    def model_choice(self) -> ModelChoice:
        return ModelChoice(url=self.verifier_url, device=self.device, cache=self.cache)

    def context(self, options: CheckOptions, encoder: Encoder) -> Context:
        verifier = verifier_of(options, self.model_choice) if self.uses_verifier else None
        return Context(options=options, encoder=encoder, verifier=verifier)

    def context_of(self, saved: SavedPipeline, backbone: str | None = None) -> Context:
        """`backbone` is the new place of a folder that has moved."""
        encoder = Encoder.matching(
            saved.description.features, device=self.device, cache=self.cache, backbone=backbone
        )
        return self.context(saved.description.options, encoder)

    def new_context(self, options: CheckOptions, backbone: str, precision: str = "auto") -> Context:
        encoder = Encoder(backbone, precision=precision, device=self.device, cache=self.cache)
        return self.context(with_verifier(options, self.model_choice, backbone), encoder)

    def restore(self, audit: Location | Audit, backbone: str | None = None) -> Pipeline:
        saved = saved_in(audit)
        return saved.restore(self.context_of(saved, backbone))


def saved_in(audit: Location | Audit) -> SavedPipeline:
    return SavedPipeline.read(Audit.open(audit).folder / STATE_FOLDER)
