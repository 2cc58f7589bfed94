"""An object detector's regions of each image, cached like any feature."""

from __future__ import annotations

from contextlib import closing
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor, nn

from seensaid.base.cache import cache_folder
from seensaid.base.devices import has_bfloat16
from seensaid.base.errors import InputError
from seensaid.base.files import StrPath
from seensaid.data import Dataset, ImageFault
from seensaid.features.backbone import Backbone
from seensaid.features.decoding import decoded_batches
from seensaid.features.pending import pending_rounds
from seensaid.features.preprocessing import Preprocessing
from seensaid.features.runners import TorchRunner
from seensaid.features.signature import Signature
from seensaid.features.store import Rows, Store
from seensaid.features.towers import load_pretrained

MOST_REGIONS = 50
# A tenth of the pixels that DETR was trained on. The whole image is kept, as it is for the grid.
_INPUT = Preprocessing(256, 256, resample=2, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


class Detector:
    def __init__(
        self,
        name: str,
        *,
        revision: str | None = None,
        precision: str | None = None,
        device: torch.device,
        cache: StrPath | None,
    ) -> None:
        self._backbone, self._device = Backbone.locate(name, revision), device
        config = self._backbone.config
        if config.get("model_type") != "detr":
            raise InputError(f"{name} is not a DETR model. Give one as --detector, or leave that out.")
        if config.get("use_timm_backbone", "backbone_config" not in config) and find_spec("timm") is None:
            raise InputError(f"The detector {name} is built on timm. Run `pip install timm`.")
        self.signature = Signature(
            backbone=self._backbone.name,
            revision=self._backbone.revision,
            preprocessing=str(_INPUT),
            grid=1,
            precision=precision or ("bfloat16" if has_bfloat16(device) else "float32"),
        )
        self._store = Store(cache_folder(cache) / self.signature.folder_name / "regions")

    def regions(self, dataset: Dataset, images: np.ndarray, keys: np.ndarray) -> Rows:
        """[regions, 4 + width] for each of `images`, which an `Encoder` has read and given `keys`."""
        for pending in pending_rounds(keys, lambda: self._store.lacks(keys)):
            runner = TorchRunner(RegionTower(self._backbone), self._device, self.signature.precision)
            faults: dict[int, ImageFault] = {}
            batches = decoded_batches(
                dataset,
                images[pending],
                _INPUT,
                device=self._device,
                label="Finding regions",
                undecodable=faults,
            )
            with closing(batches):
                for done, pixels, _ in batches:
                    self._store.append(keys[np.searchsorted(images, done)], runner(pixels)[0])
            for image, fault in faults.items():
                raise InputError(f"{dataset.image_names[image]}: {fault} Run the same command again.")
        return self._store.rows(keys)


class RegionTower(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.detr = load_pretrained(backbone, "AutoModelForObjectDetection")
        self.detr.to(memory_format=torch.channels_last)
        self.mean, self.std = (
            nn.Buffer(255 * torch.tensor(each).view(3, 1, 1)) for each in (_INPUT.mean, _INPUT.std)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        found = self.detr((pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std)
        return (surest_regions(found.logits, found.pred_boxes, found.last_hidden_state),)


def surest_regions(logits: Tensor, boxes: Tensor, states: Tensor) -> Tensor:
    """Each region's corners (left, top, right, bottom) in [0, 1], then its state. The surest come first."""
    certainty = logits.softmax(-1)[..., :-1].amax(-1)  # The last class is "no object".
    surest = certainty.topk(min(MOST_REGIONS, certainty.shape[1])).indices
    centres, sides = boxes.chunk(2, dim=-1)
    corners = torch.cat([centres - sides / 2, centres + sides / 2], dim=-1).clamp(0, 1)
    return torch.cat([corners, states], dim=-1).take_along_dim(surest[..., None], dim=1)
