"""How much two thumbnails differ, once a crop and a mirroring are undone.

The crop is found by Gauss-Newton steps on its four margins, from coarse to fine (Lucas and Kanade 1981).
A thumbnail is read as a cosine series, which can be smoothed and sampled anywhere by two matrix products.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.fft import dctn

from seensaid.features.measurements import CHROMA_SIDE, LUMA_SIDE

_SHORTEST_SIDE = 0.65
"""Of the part that both pictures show, as a share of either."""
_CHUNK = 512
_EACH = (1, 2, 3)
_FINE, _FOR_CHROMA = 0.045, 0.125
_LEAST_SLOPE, _LEAST_SLOPE_OVER_DEVIATION = 2.0, 0.03
"""In levels from one point of the finest stage to the next. Below both, a point shows no detail."""
_DETAILED_SHARE = 0.55
_MOST_BACKGROUND, _BACKGROUND_LEVELS = 0.5, 6
"""A picture has a background if this share of it lies within so many levels."""
_MOST_WHITE, _WHITE_FROM = 0.25, 245
_BACKDROP_STEP, _BACKDROP_ASYMMETRY = 3, 8
"""A studio's backdrop changes so little from row to row, and between the left and the right edge."""


class _Stage(NamedTuple):
    smoothing: float
    """The deviation of a Gaussian, as a share of the side."""
    points: int
    steps: int
    most_mean_difference: float
    """Pairs that differ more at its end are given up, which saves time."""


_STAGES = (
    _Stage(0.1, 8, 0, 1.25),
    _Stage(0.1, 8, 4, 0.7),
    _Stage(0.06, 12, 5, 0.55),
    _Stage(_FINE, 20, 3, np.inf),
)
_WITHOUT_ALIGNMENT = (_STAGES[0], _STAGES[-1]._replace(steps=0))


class Differences(NamedTuple):
    """One value for each pair of thumbnails; infinite where they could not be aligned."""

    mean: np.ndarray
    """The root mean square difference in luma, over its standard deviation."""
    worst: np.ndarray
    """The largest difference in luma, in levels: a different print on the same shirt."""
    colour: np.ndarray
    """The largest difference in chroma, in levels: the same shirt in another colour."""
    pattern: np.ndarray
    """How much the luma's gradients differ, from 0 to 1, in the part of the picture where they agree best.

    A change of tone or a watermark leaves it small. Parts with no detail count as differing.
    """
    hue: np.ndarray
    """As `colour`, after a change of saturation is undone."""


def differences(first: np.ndarray, second: np.ndarray) -> Differences:
    """Of the rows of two arrays of thumbnails."""
    found = np.empty((len(first), len(Differences._fields)), np.float32)
    for start in range(0, len(first), _CHUNK):
        part = slice(start, start + _CHUNK)
        one, other = cosine_series(first[part]), cosine_series(second[part])
        straight, mirrored = _compare(one, other), _compare(one, _Series(*map(_mirrored, other)))
        # A strong edit can lead the alignment astray, and most edited copies are not cropped.
        uncropped = _compare(one, other, _WITHOUT_ALIGNMENT)
        found[part] = np.where(straight[:, :1] <= mirrored[:, :1], straight, mirrored)
        is_better = uncropped[:, 3:4] < found[part, 3:4]
        found[part, 3:] = np.where(is_better, uncropped[:, 3:], found[part, 3:])
    return Differences(*found.T)


def is_detailed(thumbnails: np.ndarray) -> np.ndarray:
    """False for a product on white, a chart or a form, and for flat shapes: such pictures share outlines."""
    if not len(thumbnails):
        return np.zeros(0, bool)
    luma = np.sort(thumbnails[:, : LUMA_SIDE**2], axis=1)
    span = int(_MOST_BACKGROUND * LUMA_SIDE**2)
    has_background = (luma[:, span:] - luma[:, :-span] <= _BACKGROUND_LEVELS).any(axis=1)
    has_background |= (luma >= _WHITE_FROM).mean(axis=1) >= _MOST_WHITE
    sides = thumbnails[:, : LUMA_SIDE**2].reshape(-1, LUMA_SIDE, LUMA_SIDE)[:, :, [0, 1, -2, -1]].astype(int)
    step, asymmetry = (
        np.median(np.abs(each), axis=(1, 2)) for each in (np.diff(sides, axis=1), sides - sides[..., ::-1])
    )
    has_background |= (step <= _BACKDROP_STEP) & (asymmetry <= _BACKDROP_ASYMMETRY)
    uncropped = np.zeros((len(thumbnails), 2, 2), np.float32)
    levels = _sampled(cosine_series(thumbnails).luma, uncropped, _FINE, _STAGES[-1].points)
    return ~has_background & (_pattern_difference(levels, levels) < 1)


class _Series(NamedTuple):
    luma: np.ndarray
    """[pictures, 1, vertical frequency, horizontal frequency]"""
    chroma: np.ndarray


def cosine_series(thumbnails: np.ndarray) -> _Series:
    luma, chroma = np.split(thumbnails.astype(np.float32), [LUMA_SIDE**2], axis=1)
    bands = luma.reshape(-1, 1, LUMA_SIDE, LUMA_SIDE), chroma.reshape(-1, 2, CHROMA_SIDE, CHROMA_SIDE)
    return _Series(*(dctn(each, axes=(2, 3), norm="forward") for each in bands))


def _mirrored(series: np.ndarray) -> np.ndarray:
    return np.where(np.arange(series.shape[-1]) % 2, -series, series)


def _compare(first: _Series, second: _Series, stages: tuple[_Stage, ...] = _STAGES) -> np.ndarray:
    found = np.full((len(first.luma), len(Differences._fields)), np.inf, np.float32)
    rows = np.arange(len(found))
    margins = np.zeros((len(rows), 2, 2), np.float32)
    for stage in stages:
        one, other = first.luma[rows], second.luma[rows]
        for _ in range(stage.steps):
            margins = _improved(one, other, margins, stage)
        a, b = _overlap(one, other, margins, stage.smoothing, stage.points)
        is_close = _root_mean_square(_standard(a) - _standard(b)) <= stage.most_mean_difference
        rows, margins, a, b = rows[is_close], margins[is_close], a[is_close], b[is_close]
    mean = _root_mean_square(a - b) / ((a + b).std(axis=_EACH) / 2 + 1e-3)
    worst, pattern = np.abs(a - b).max(axis=_EACH), _pattern_difference(a, b)
    a, b = _overlap(first.chroma[rows], second.chroma[rows], margins, _FOR_CHROMA, CHROMA_SIDE)
    found[rows] = np.stack(
        [mean, worst, np.abs(a - b).max(axis=_EACH), pattern, _hue_difference(a, b)], axis=1
    )
    found[rows[(_lengths(margins) < _SHORTEST_SIDE).any(axis=1)]] = np.inf
    return found


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(values).mean(axis=_EACH))


def _standard(levels: np.ndarray) -> np.ndarray:
    """With a mean of 0 and a deviation of 1, so that brightness and contrast do not count."""
    return (levels - levels.mean(axis=_EACH, keepdims=True)) / (levels.std(axis=_EACH, keepdims=True) + 1)


def _pattern_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Each line's mean is taken out, since two pictures of a horizon or of stripes agree in that.
    slopes = (np.stack(np.gradient(each[:, 0], axis=(1, 2))) for each in (a, b))
    one, other = (
        np.stack([down - down.mean(2, keepdims=True), across - across.mean(1, keepdims=True)])
        for down, across in slopes
    )
    lengths = np.hypot(*one), np.hypot(*other)
    cosine = (one * other).sum(axis=0) / (lengths[0] * lengths[1] + 1e-6)
    least = (_LEAST_SLOPE_OVER_DEVIATION * np.minimum(a.std(axis=_EACH), b.std(axis=_EACH))).clip(
        0.5, _LEAST_SLOPE
    )
    turned = np.where(np.minimum(*lengths) < least[:, None, None], 1, np.arccos(cosine.clip(-1, 1)) / np.pi)
    return np.quantile(turned.reshape(len(a), a.shape[-1] ** 2), _DETAILED_SHARE, axis=1)


def _hue_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - 128, b - 128
    gain = np.sqrt((_root_mean_square(b) + 1) / (_root_mean_square(a) + 1)).clip(0.75, 1 / 0.75)[
        :, None, None, None
    ]
    return np.abs(a * gain - b / gain).max(axis=_EACH)


def _improved(first: np.ndarray, second: np.ndarray, margins: np.ndarray, stage: _Stage) -> np.ndarray:
    """One step. `margins` is [pairs, axis, start or end]: positive ones cut `first`, negative `second`."""
    a, b = (_standard(each)[:, 0] for each in _overlap(first, second, margins, stage.smoothing, stage.points))
    x = _positions(stage.smoothing, stage.points)
    y = x[:, None]
    down, across = np.gradient((a + b) / 2, x[1] - x[0], axis=(1, 2))
    jacobian = np.stack([down * (1 - y), -down * y, across * (1 - x), -across * x], axis=1)
    jacobian = jacobian.reshape(len(a), 4, stage.points**2).astype(np.float64)
    residuals = (b - a).reshape(len(a), 1, stage.points**2)
    # Cauchy's weights, so that a watermark does not pull the pictures apart.
    weighted = jacobian / (
        1 + np.square(residuals / (5 * np.median(np.abs(residuals), axis=2, keepdims=True) + 0.1))
    )
    normal = weighted @ jacobian.mT
    # Damped, since a picture of stripes says nothing about one axis.
    normal += np.eye(4) * (1e-3 * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1e-6)
    step = np.linalg.solve(normal, weighted @ residuals.mT).reshape(-1, 2, 2)
    return (margins + step * _lengths(margins)[..., None]).clip(-0.35, 0.35).astype(np.float32)


def _lengths(margins: np.ndarray) -> np.ndarray:
    """[pairs, axis]: the overlap's side, in the picture where it is shorter."""
    return 1 - np.maximum(margins.clip(min=0).sum(axis=2), -margins.clip(max=0).sum(axis=2))


def _overlap(
    first: np.ndarray, second: np.ndarray, margins: np.ndarray, smoothing: float, points: int
) -> tuple[np.ndarray, np.ndarray]:
    return (
        _sampled(first, margins.clip(min=0), smoothing, points),
        _sampled(second, -margins.clip(max=0), smoothing, points),
    )


def _sampled(series: np.ndarray, margins: np.ndarray, smoothing: float, points: int) -> np.ndarray:
    """[pictures, bands, points, points] of what lies inside the margins."""
    count = min(series.shape[-1], points)
    frequencies = np.pi * np.arange(count, dtype=np.float32)
    start, length = margins[..., :1, None], 1 - margins.sum(axis=2)[..., None, None]
    weights = np.exp(-np.square(frequencies * smoothing * length) / 2) * np.where(frequencies, 2, 1).astype(
        "f"
    )
    basis = np.cos((start + length * _positions(smoothing, points)[:, None]) * frequencies) * weights
    return basis[:, :1] @ series[..., :count, :count] @ basis[:, 1:].mT


def _positions(smoothing: float, points: int) -> np.ndarray:
    """They keep off the edge, where smoothing brings in what only the uncropped picture shows."""
    inset = min(2.2 * smoothing, 0.18)
    return np.linspace(inset, 1 - inset, points, dtype=np.float32)
