"""Matrix products in integers, with a calibrated step for each input channel.

The steps are folded into the weights' columns, as in SmoothQuant (Xiao et al. 2023), and the weights are
then rounded row by row. The mean error of that rounding is taken out of the bias (Nagel et al. 2019).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from seensaid.features.static.calibration import Levels
from seensaid.features.static.graph import Linear, Node, constant, gelu, ops, reshape

LEVELS = 255
_LARGEST_WEIGHT = 127


def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Signed bytes, and each row's step.

    Without VNNI, neighbouring products are summed in 16 bits. 255 × 128 still fits, so the step also keeps
    the sum of each two neighbours within 128. That costs less than the usual 7-bit weights.
    """
    largest = np.maximum(np.abs(weight).max(1), np.abs(weight[:, :-1:2] + weight[:, 1::2]).max(1))
    step = largest.clip(min=1e-12) / _LARGEST_WEIGHT
    return np.rint(weight / step[:, None]).astype(np.int8), step


class IntegerProducts:
    def __init__(self, levels: Mapping[str, Levels], signed: bool = False) -> None:
        """`signed` levels give the same products with a smaller bias, which matters in bfloat16.

        Only AMX has fast kernels for them.
        """
        self._levels, self._lowest = levels, -128 if signed else 0

    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        step, zero, mean, _ = self._levels[site]
        zero, limits = zero + self._lowest, (constant(self._lowest), constant(self._lowest + LEVELS))
        # OpenVINO has a fast kernel only for this form, in three dimensions.
        rows = reshape(inputs, 1, -1, len(step))
        scaled = ops.add(ops.multiply(rows, constant(1 / step[None, None])), constant(zero[None, None]))
        quantised = reshape(ops.fake_quantize(scaled, *limits, *limits, LEVELS + 1), -1, len(step))
        return [_product(quantised, layer, step, zero, mean) for layer in layers]

    def mlp(self, site: str, inputs: Node, first: Linear, second: Linear) -> Node:
        """A few hidden units reach hundreds of times the others' range. Their copies share it out."""
        step, zero, mean, extended = self._levels[f"{site}.fc2"]
        units = np.concatenate([np.arange(len(step)), extended])
        copy_number = np.concatenate(
            [np.zeros(len(step)), 1 + np.tril(extended[:, None] == extended, -1).sum(1)]
        )
        (hidden,) = self.linear(f"{site}.fc1", inputs, [Linear(first.weight[units], first.bias[units])])
        quantised = _quantise(gelu(hidden), (LEVELS * copy_number - zero[units]) * step[units], step[units])
        # The copies' levels add up to the unit's own. A copy rests at level 0, and adds nothing there.
        zero, mean = (np.pad(each, (0, len(extended))) for each in (zero, mean))
        return _product(quantised, Linear(second.weight[:, units], second.bias), step[units], zero, mean)


def _quantise(inputs: Node, lowest: np.ndarray, step: np.ndarray) -> Node:
    limits = constant(lowest[None]), constant((lowest + LEVELS * step)[None])
    return ops.fake_quantize(inputs, *limits, constant(0), constant(LEVELS), LEVELS + 1)


def _product(quantised: Node, layer: Linear, step: np.ndarray, zero: np.ndarray, mean: np.ndarray) -> Node:
    levels, row_steps = round_weights(layer.weight * step)
    mean_level = (mean / step + zero).clip(max=LEVELS)
    bias = layer.bias + layer.weight @ ((mean_level - zero) * step) - row_steps * (levels @ mean_level)
    weights = ops.multiply(ops.convert(ops.constant(levels), np.float32), constant(row_steps[:, None]))
    return ops.add(ops.matmul(quantised, weights, False, True), constant(bias))
