"""SigLIP's text tower, less the work that cannot change its output by more than 8-bit rounding does.

After the first layer, some positions hold one huge vector whatever the text: attention sinks. Their keys and
values are computed once. And of the last layer, only the last position is read.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from seensaid.features.towers import TextTower

# The default backbone's eleven sinks are over 30 times as long as its median position; the next is about 10.
_SINK_LENGTH = 20


class SinklessTextTower(nn.Module):
    @torch.no_grad()
    def __init__(self, tower: TextTower, probes: Tensor) -> None:
        """`probes` are a few ordinary texts, as the tower takes them."""
        super().__init__()
        self.text = tower.text
        layers = self.text.encoder.layers
        hidden = layers[0](self.text.embeddings(probes[:, 0]), None)
        lengths = hidden.norm(dim=-1).amin(0)
        is_sink = lengths > _SINK_LENGTH * lengths.median()
        is_sink[-1] = False
        self.live = nn.Buffer(torch.where(~is_sink)[0])
        fixed = []
        for layer in layers[1:]:
            normed, attention = layer.layer_norm1(hidden[:, is_sink]), layer.self_attn
            fixed.append(torch.stack([attention.k_proj(normed).mean(0), attention.v_proj(normed).mean(0)]))
            hidden = layer(hidden, None)
        self.fixed = nn.ParameterList(fixed)

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        hidden, layers = self.text.embeddings(tokens[:, 0]), self.text.encoder.layers
        for depth, layer in enumerate(layers):
            normed, attention = layer.layer_norm1(hidden), layer.self_attn
            keys, values = attention.k_proj(normed), attention.v_proj(normed)
            if depth == 0:
                hidden, normed = hidden[:, self.live], normed[:, self.live]
            elif self.fixed[depth - 1].numel():
                fixed = self.fixed[depth - 1][:, None].expand(-1, hidden.shape[0], -1, -1)
                keys, values = torch.cat([keys, fixed[0]], 1), torch.cat([values, fixed[1]], 1)
            if depth == len(layers) - 1:
                hidden, normed = hidden[:, -1:], normed[:, -1:]
            heads = [
                each.unflatten(2, (attention.num_heads, attention.head_dim)).transpose(1, 2)
                for each in (attention.q_proj(normed), keys, values)
            ]
            hidden = hidden + attention.out_proj(
                scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
            )
            hidden = hidden + layer.mlp(layer.layer_norm2(hidden))
        return (self.text.head(self.text.final_layer_norm(hidden[:, -1])),)
