"""Features from a trunk that trains along with the model, in place of the cache's."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from seensaid.base.devices import mixed_precision
from seensaid.base.distributed import decoding_threads
from seensaid.base.errors import InputError
from seensaid.data import ImageFault
from seensaid.features.towers import ImageTower, pool_to_grid
from seensaid.training import Visual, VisualSource
from seensaid.training.encoded import EncodedPairs


@dataclass(frozen=True, kw_only=True)
class TunedSource(VisualSource):
    pairs: EncodedPairs
    trunk: ImageTower

    @classmethod
    def of(cls, pairs: EncodedPairs, trunk: ImageTower) -> TunedSource:
        cached = pairs.source()
        return cls(cached.pooled, cached.grid, cached.device, pairs=pairs, trunk=trunk)

    def __getitem__(self, images: np.ndarray) -> Visual:
        encoder, dataset = self.pairs.encoder, self.pairs.dataset
        try:
            with ThreadPoolExecutor(decoding_threads()) as pool:
                pixels = np.stack(list(pool.map(encoder.pixels, dataset.read_images(images))))
        except ImageFault as fault:
            raise InputError(
                f"{dataset.label}: an image changed during training ({fault}). Restore it and resume."
            ) from fault
        # Batch statistics stay as they were pretrained, so an image's features never depend on its batch.
        self.trunk.eval()
        with mixed_precision(self.device):
            pooled, patches = self.trunk(torch.from_numpy(pixels).to(self.device))
        if patches.is_mps:  # Apple's pooling kernel needs sides that divide evenly.
            patches = patches.cpu()
        return Visual(pooled.float(), pool_to_grid(patches.float(), encoder.signature.grid).to(self.device))

    def sample(self) -> Visual:
        """As the trunk gives them before it is tuned."""
        return self.pairs.source().sample()
