"""A transformers model seen as two plain functions: pixels to features, and token ids to a vector."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from seensaid.base.errors import InputError
from seensaid.features.backbone import Backbone


class ImageTower(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        model = _load(backbone)
        self.vision = getattr(model, "vision_model", model)
        self.projection = getattr(model, "visual_projection", nn.Identity())
        self.mean = nn.Buffer(255 * torch.tensor(backbone.preprocessing.mean).view(3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(backbone.preprocessing.std).view(3, 1, 1))
        self._pools_by_itself = backbone.has_text

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Bytes [batch, height, width, 3] to a pooled vector and patches [batch, rows, columns, width]."""
        scaled = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        output = self.vision(pixel_values=scaled)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3)), hidden.permute(0, 2, 3, 1)
        side = math.isqrt(int(hidden.shape[1]))
        has_class_token = side * side < int(hidden.shape[1])
        patches = hidden[:, -side * side :].unflatten(1, (side, side))
        if self._pools_by_itself:
            return self.projection(output.pooler_output), patches
        # A classifier's checkpoint often lacks the pooler's weights, which would then be random.
        return (hidden[:, 0] if has_class_token else hidden.mean(1)), patches


class TextTower(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        model = _load(backbone)
        self.text = model.text_model
        self.projection = getattr(model, "text_projection", nn.Identity())
        # SigLIP was trained to attend to its padding, and is ruined without it.
        self._masks_padding = not backbone.config["model_type"].startswith("siglip")

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """Ids and their mask [batch, 2, length] to a vector in the pooled image vector's space."""
        mask = tokens[:, 1] if self._masks_padding else None
        return (self.projection(self.text(input_ids=tokens[:, 0], attention_mask=mask).pooler_output),)


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _load(backbone: Backbone) -> Any:
    try:
        return quiet_transformers().AutoModel.from_pretrained(
            backbone.folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{backbone.name} could not be loaded: {cause} Choose another --backbone."
        ) from error
