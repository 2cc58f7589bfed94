"""What a user can say about any training run."""

from __future__ import annotations

from dataclasses import dataclass

from seensaid.base import defaults
from seensaid.base.files import StrPath
from seensaid.features import Encoder
from seensaid.training.task import Schedule


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """None stands for what was not given: a model that builds on another then takes that one's."""

    backbone: str | None = None
    grid: int | None = None
    precision: str = "auto"
    device: str = "auto"
    cache: StrPath | None = None

    def encoder(self) -> Encoder:
        return Encoder(
            defaults.BACKBONE if self.backbone is None else self.backbone,
            grid=defaults.GRID if self.grid is None else self.grid,
            precision=self.precision,
            device=self.device,
            cache=self.cache,
        )


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    out: StrPath
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    overwrite: bool = False

    def schedule(self, usual: Schedule) -> Schedule:
        return usual.adjusted(self.epochs, self.batch_size, self.learning_rate, self.seed)
