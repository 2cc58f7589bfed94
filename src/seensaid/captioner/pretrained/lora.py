"""LoRA on a pretrained model's language model, as the training methods see a network."""

from __future__ import annotations

import re
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path

from torch import Tensor, nn

from seensaid.base.errors import InputError
from seensaid.captioner.architectures import Decoder, Memory
from seensaid.captioner.pretrained.model import PretrainedModel
from seensaid.training import Visual

_RANK, _ALPHA = 16, 32
# Past this many weights, activations are computed again in the backward pass, or they would fill a GPU.
_RECOMPUTES_FROM = 1_000_000_000


def require_peft() -> None:
    if find_spec("peft") is None:
        raise InputError("A fine-tuned model needs peft. Run `pip install 'seensaid[lora]'`.")


class Lora(Decoder):
    """Only the adapter's weights are registered, so a checkpoint and a gradient exchange hold no others."""

    label_smoothing = 0.0
    has_dropout = False

    def __init__(self, base: PretrainedModel) -> None:
        from peft import LoraConfig, get_peft_model
        from peft.tuners.lora import LoraLayer
        from transformers import GradientCheckpointingLayer

        super().__init__()
        self.base, network = base, base.network
        config = LoraConfig(r=_RANK, lora_alpha=_ALPHA, target_modules=_linear_layers(base))
        # In a tuple, so that it is not registered.
        self._peft = (get_peft_model(network, config).eval(),)
        self.adapter = nn.ParameterList(each for each in network.parameters() if each.requires_grad)
        for layer in network.modules():
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False  # Autocast would only cast it back.
        self.output = nn.Identity()  # `forward` gives the logits, since some models rescale their head's.
        if network.num_parameters() >= _RECOMPUTES_FROM and network.supports_gradient_checkpointing:
            network.activation_checkpointing_enable()
            # A layer recomputes only while it trains. Its parts stay in evaluation, and so have no dropout.
            for layer in network.get_decoder().modules():
                layer.training = isinstance(layer, GradientCheckpointingLayer)

    def encode(self, visual: Visual) -> Memory:
        return [visual.grid]

    def forward(self, memory: Memory, tokens: Tensor) -> Tensor:
        # The prompt takes the place of the start token, and the end token that of the padding.
        return self.base.logits(memory[0], tokens[:, 1:].where(tokens[:, 1:] >= 0, self.base.end_token))

    def export(self, folder: Path) -> None:
        """The adapter and the processor, as peft and transformers load them."""
        adapted, files = self._peft[0], self.base.files
        config = adapted.peft_config["default"]
        config.base_model_name_or_path = files.name
        config.revision = None if Path(files.name).is_dir() else files.revision
        adapted.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # A model card with nothing filled in.
        processor = deepcopy(self.base.prompter.processor)
        for name, value in self.base.prompter.image_options.items():
            setattr(processor.image_processor, name, value)
        processor.save_pretrained(folder)


def _linear_layers(base: PretrainedModel) -> str:
    """A pattern for those of the language model's blocks. The image encoder's often have the same names."""
    network, decoder = base.network, base.network.get_decoder()
    prefix = next(name for name, module in network.named_modules() if module is decoder)
    head = network.get_output_embeddings()
    names = {
        name.rpartition(".")[2]
        for name, module in decoder.named_modules()
        if isinstance(module, nn.Linear) and module is not head
    }
    if not (prefix and names) or any(
        each is network.get_encoder(modality="image") for each in decoder.modules()
    ):
        raise base.refusal("it has no language model of linear layers apart from its image encoder")
    return rf"{re.escape(prefix)}\.(.*\.)?({'|'.join(sorted(names))})"
