"""A transformers or timm model seen as two plain functions: pixels to features, and token ids to a vector."""

from __future__ import annotations

import math
import re
from importlib.util import find_spec
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from seensaid.base.errors import InputError
from seensaid.features.backbone import Backbone, quiet_transformers

# Weights that no feature depends on.
_UNUSED = re.compile(r"^pooler|logit_(scale|bias)|mask_token|num_batches_tracked")


class ImageTower(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        model = _load_timm(backbone) if backbone.is_timm else load_pretrained(backbone)
        self.vision = getattr(model, "vision_model", model)
        self.projection = getattr(model, "visual_projection", nn.Identity())
        self.mean = nn.Buffer(255 * torch.tensor(backbone.preprocessing.mean).view(3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(backbone.preprocessing.std).view(3, 1, 1))
        self._pools_by_itself = "text_config" in backbone.config
        self._is_timm = backbone.is_timm
        if backbone.tuned:
            self.load_state_dict(backbone.tuned)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Bytes [batch, height, width, 3] to a pooled vector and patches [batch, rows, columns, width]."""
        scaled = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        if self._is_timm:
            hidden = _timm_features(self.vision, scaled)
        else:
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


class GridTower(nn.Module):
    """Pools the patches where they are, so that a GPU sends back only the cells."""

    def __init__(self, backbone: Backbone, side: int) -> None:
        super().__init__()
        self.tower, self._side = ImageTower(backbone), side

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pooled, patches = self.tower(pixels)
        if patches.is_mps:  # Apple's kernel needs sides that divide evenly.
            patches = patches.cpu()
        return pooled, pool_to_grid(patches.float(), self._side).to(pooled.dtype)


def _timm_features(model: Any, scaled: Tensor) -> Tensor:
    """Tokens, or a map [batch, width, rows, columns]. VGG's fc6 and fc7 slide over it, as in Misra et al."""
    features = model.forward_features(scaled)
    if getattr(model, "output_fmt", "NCHW") == "NHWC":
        return features.permute(0, 3, 1, 2)
    return getattr(model, "pre_logits", nn.Identity())(features)


def pool_to_grid(patches: Tensor, side: int) -> Tensor:
    """Patches [batch, rows, columns, width] to cells [batch, side², width], in reading order."""
    return adaptive_avg_pool2d(patches.permute(0, 3, 1, 2), side).flatten(2).transpose(1, 2)


class TextTower(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        model = load_pretrained(backbone)
        self.text = model.text_model
        self.projection = getattr(model, "text_projection", nn.Identity())
        # SigLIP was trained to attend to its padding, and is ruined without it.
        self._masks_padding = not backbone.config["model_type"].startswith("siglip")

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """Ids and their mask [batch, 2, length] to a vector in the pooled image vector's space."""
        mask = tokens[:, 1] if self._masks_padding else None
        return (self.projection(self.text(input_ids=tokens[:, 0], attention_mask=mask).pooler_output),)


def _load_timm(backbone: Backbone) -> Any:
    if find_spec("timm") is None:
        raise InputError(f"{backbone.name} is a timm model. Run `pip install timm`.")
    import timm

    config = backbone.config
    try:
        arguments = {"num_classes": config["num_classes"]} | config.get("model_args", {})
        # Built bare, since timm's own loaders would fall back on pickled weights.
        model = timm.models.model_entrypoint(config["architecture"])(pretrained=False, **arguments)
        load_model(model, backbone.folder / "model.safetensors")
    except (OSError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise unloadable(backbone, error) from error
    return model


def unloadable(backbone: Backbone, error: Exception | str) -> InputError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    return InputError(f"{backbone.name} could not be loaded: {cause} Choose another --backbone.")


def load_pretrained(backbone: Backbone, kind: str = "AutoModel") -> Any:
    try:
        model, report = getattr(quiet_transformers(), kind).from_pretrained(
            backbone.folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise unloadable(backbone, error) from error
    # transformers fills what a checkpoint lacks with random numbers.
    if missing := sorted(name for name in report["missing_keys"] if not _UNUSED.search(name)):
        raise unloadable(backbone, f"its files lack {len(missing)} of its weights, such as {missing[0]}.")
    return model
