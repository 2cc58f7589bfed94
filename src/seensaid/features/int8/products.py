"""Linear layers in integers: signed bytes for the weights, and 256 levels for the activations."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import hadamard

from seensaid.features.int8.calibration import Levels
from seensaid.features.int8.transformer import Linear, Node, Products, constant, gelu, ops, reshape, transpose

LEVELS = 255
_LARGEST = 127
_ROTATED_TOGETHER = 32


def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Signed bytes, and each row's step.

    Without VNNI, neighbouring products are summed in 16 bits. 255 × 128 still fits, so the step also keeps
    the sum of each two neighbours within 128. That costs less than the usual 7-bit weights.
    """
    largest = np.maximum(np.abs(weight).max(1), np.abs(weight[:, :-1:2] + weight[:, 1::2]).max(1))
    step = largest.clip(min=1e-12) / _LARGEST
    return np.rint(weight / step[:, None]).astype(np.int8), step


class StaticProducts(Products):
    """Each input channel has a calibrated step.

    The steps are multiplied into the weights' columns, as in SmoothQuant (Xiao et al. 2023), and the weights
    are then rounded row by row. The mean error of that rounding is taken out of the bias (Nagel et al. 2019).
    """

    def __init__(self, levels: Mapping[str, Levels], for_amx: bool = False) -> None:
        """On AMX the levels are signed. That gives a smaller bias, which matters in bfloat16."""
        self._levels, self._lowest = levels, -128 if for_amx else 0
        self._kernel = _MatrixProduct() if for_amx else _Convolution()

    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        return list(map(self._kernel.to_rows, self._linear(site, inputs, layers)))

    def mlp(self, site: str, inputs: Node, first: Linear, second: Linear) -> Node:
        """A few hidden units reach hundreds of times the others' range. Their copies share it out."""
        step, zero, mean, extended = self._levels[f"{site}.fc2"]
        units = np.concatenate([np.arange(len(step)), extended])
        copy_number = np.concatenate(
            [np.zeros(len(step)), 1 + np.tril(extended[:, None] == extended, -1).sum(1)]
        )
        (hidden,) = self._linear(f"{site}.fc1", inputs, [Linear(first.weight[units], first.bias[units])])
        lowest = (LEVELS * copy_number - zero[units]) * step[units]
        limits = map(self._kernel.by_channel, (lowest, lowest + LEVELS * step[units]))
        quantised = ops.fake_quantize(gelu(hidden), *limits, constant(0), constant(LEVELS), LEVELS + 1)
        # The copies' levels add up to the unit's own. A copy rests at level 0, and adds nothing there.
        zero, mean = (np.pad(each, (0, len(extended))) for each in (zero, mean))
        second = Linear(second.weight[:, units], second.bias)
        return self._kernel.to_rows(self._product(quantised, second, step[units], zero, mean))

    def _linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        step, zero, mean, _ = self._levels[site]
        zero = zero + self._lowest
        # OpenVINO has a fast kernel only for this form, in three dimensions.
        rows = reshape(inputs, 1, -1, len(step))
        scaled = ops.add(ops.multiply(rows, constant(1 / step[None, None])), constant(zero[None, None]))
        quantised = self._kernel.from_rows(_rounded(scaled, self._lowest), len(step))
        return [self._product(quantised, layer, step, zero, mean) for layer in layers]

    def _product(
        self, quantised: Node, layer: Linear, step: np.ndarray, zero: np.ndarray, mean: np.ndarray
    ) -> Node:
        levels, row_steps = round_weights(layer.weight * step)
        mean_level = (mean / step + zero).clip(max=LEVELS)
        bias = layer.bias + layer.weight @ ((mean_level - zero) * step) - row_steps * (levels @ mean_level)
        return self._kernel.product(quantised, levels, row_steps, bias)


class DynamicProducts(Products):
    """Each token gets its step at run time, so nothing is calibrated.

    A few channels dwarf the others. So each is scaled by the size of the weights that read it, and a Hadamard
    rotation spreads out what is left. Both cancel in the product.
    """

    def linear(self, site: str, inputs: Node, layers: Sequence[Linear]) -> list[Node]:
        width, kernel, zero = layers[0].weight.shape[1], _Convolution(), _LARGEST + 1
        block = math.gcd(width, _ROTATED_TOGETHER)
        rotation = hadamard(block).astype(np.float32) / math.sqrt(block)
        sizes = np.linalg.norm(np.concatenate([layer.weight for layer in layers]), axis=0).clip(min=1e-6)
        weighted = ops.multiply(inputs, constant(sizes[None]))
        rotated = ops.matmul(reshape(weighted, -1, block), constant(rotation), False, True)
        rotated, last = reshape(rotated, 1, -1, width), np.array([2])
        largest = ops.maximum(
            ops.reduce_max(rotated, last, True), ops.negative(ops.reduce_min(rotated, last, True))
        )
        steps = ops.multiply(ops.maximum(largest, constant(1e-12)), constant(1 / _LARGEST))
        scaled = ops.add(ops.multiply(rotated, ops.power(steps, constant(-1))), constant(zero))
        quantised, outputs = kernel.from_rows(_rounded(scaled, 0), width), []
        for weight, bias in layers:
            levels, row_steps = round_weights(
                ((weight / sizes).reshape(-1, block) @ rotation).reshape(weight.shape)
            )
            sums = kernel.product(quantised, levels, row_steps, -zero * row_steps * levels.sum(1))
            outputs.append(
                ops.add(ops.multiply(kernel.to_rows(sums), reshape(steps, -1, 1)), constant(bias[None]))
            )
        return outputs


class _MatrixProduct:
    _unit_axes: tuple[int, ...] = ()

    def from_rows(self, rows: Node, width: int) -> Node:
        return reshape(rows, -1, width)

    def to_rows(self, outputs: Node) -> Node:
        return outputs

    def by_channel(self, values: np.ndarray) -> Node:
        return constant(values.reshape(1, -1, *self._unit_axes))

    def product(self, quantised: Node, levels: np.ndarray, row_steps: np.ndarray, bias: np.ndarray) -> Node:
        integers = ops.convert(ops.constant(levels.reshape(*levels.shape, *self._unit_axes)), np.float32)
        weights = ops.multiply(integers, constant(row_steps.reshape(-1, 1, *self._unit_axes)))
        return ops.add(self._multiply(quantised, weights), self.by_channel(bias))

    def _multiply(self, inputs: Node, weights: Node) -> Node:
        return ops.matmul(inputs, weights, False, True)


class _Convolution(_MatrixProduct):
    """The same sums as a 1 × 1 convolution. Without VNNI, OpenVINO runs that twice as fast."""

    _unit_axes = (1, 1)

    def from_rows(self, rows: Node, width: int) -> Node:
        return transpose(reshape(rows, 1, 1, -1, width), 0, 3, 1, 2)

    def to_rows(self, outputs: Node) -> Node:
        width = outputs.get_output_partial_shape(0)[1].get_length()
        return reshape(transpose(outputs, 0, 2, 3, 1), -1, width)

    def _multiply(self, inputs: Node, weights: Node) -> Node:
        return ops.convolution(inputs, weights, [1, 1], [0, 0], [0, 0], [1, 1])


def _rounded(scaled: Node, lowest: int) -> Node:
    limits = constant(lowest), constant(lowest + LEVELS)
    return ops.fake_quantize(scaled, *limits, *limits, LEVELS + 1)
