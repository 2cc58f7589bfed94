"""From scores to P(match), with no labels.

Real scores are modelled as a mixture: a skew-normal for matching pairs, and one null distribution for each
way of being wrong. The nulls are known, since wrong pairs can be made on purpose. EM fits the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import log_ndtr, softmax

_ROUNDS = 150
_GRID_POINTS = 400
# Pseudo-counts added to each share, so that a small set counts as clean until it shows otherwise.
_PRIOR_MATCHES, _PRIOR_OF_EACH_NULL = 5.0, 0.1
_PRIOR_STRENGTH = 8.0

# A null counts only where matching pairs stand clear of it. Where all images look alike they do not: a
# neighbour's caption is true there.
_LEAST_SEPARATION = 1.2
# And only if moving a caption lowers its cosine by this share of the way to chance. Where captions repeat,
# a look-alike that lacks the caption may be just the image that should have had it.
LEAST_DROP = 0.1
_NULL_TAIL = 0.05
_LEAST_EXCESS_OVER_TAIL = 0.04

# A true caption can beat its negatives by far, but seldom loses by much.
_MARGIN_SKEW = 2.0
# Where captions repeat, margins fall in clumps. The matching component keeps this share of a null's width,
# so that it cannot shrink onto one clump.
_LEAST_WIDTH = 0.3


class Gaussian(NamedTuple):
    mean: float
    deviation: float

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray, prior: Gaussian | None = None) -> Gaussian:
        strength = 0 if prior is None else _PRIOR_STRENGTH
        prior = prior or Gaussian(0.0, 0.0)
        total = weights.sum() + strength
        mean = (weights @ values + strength * prior.mean) / total
        variance = (weights @ (values - mean) ** 2 + strength * prior.deviation**2) / total
        return cls(float(mean), max(float(np.sqrt(variance)), 1e-4))

    def log_density(self, values: np.ndarray, skew: float = 0.0) -> np.ndarray:
        """Of the skew-normal with this mean and deviation, whose shape parameter is `skew`."""
        lean = skew / np.sqrt((1 + skew**2) * np.pi / 2)
        scale = self.deviation / np.sqrt(1 - lean**2)
        z = (values - self.mean) / scale + lean
        return log_ndtr(skew * z) - z**2 / 2 - np.log(scale * np.sqrt(np.pi / 2))


class CosineScale(NamedTuple):
    """A backbone's usual cosines, where they are known in advance."""

    matching: Gaussian
    unrelated: Gaussian


class Rescaling(NamedTuple):
    """Moves a backbone's cosines to where the default backbone's lie, on which the calibration was fitted."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, cosines: np.ndarray) -> np.ndarray:
        return self.offset + self.slope * cosines


class Null(NamedTuple):
    """The margins of pairs that were made wrong on purpose."""

    margins: np.ndarray
    cosines: np.ndarray
    sources: np.ndarray
    """The real pair that each was made from. It counts as much as that pair is trusted."""


@dataclass(frozen=True)
class Curve:
    """P(match) as a rising function of a score."""

    grid: np.ndarray
    match: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.grid, self.match)


def fit_margins(margins: np.ndarray, cosines: np.ndarray, chance: float, nulls: list[Null]) -> Curve | None:
    """None where the margins cannot tell any wrong pair from a right one."""
    nulls = [null for null in nulls if _is_exceeded(null, margins)]
    while nulls:
        curve = _fit_against(margins, nulls)
        match = curve(margins) + 1e-9
        usual = np.average(cosines, weights=match)
        separations = [
            _separation(margins, null, match)
            * (usual - np.average(null.cosines, weights=match[null.sources]) > LEAST_DROP * (usual - chance))
            for null in nulls
        ]
        if min(separations) >= _LEAST_SEPARATION:
            return curve
        del nulls[int(np.argmin(separations))]
    return None


def fit_cosines(cosines: np.ndarray, scale: CosineScale) -> Curve:
    """Finds captions about something else altogether, which a small or uniform set has no null for."""
    grid = np.linspace(-1, 1, 5 * _GRID_POINTS)
    unrelated = scale.unrelated.log_density(grid)
    matching, counts = scale.matching, np.ones(2)
    # Where every pair is wrong, as when a column has slipped a row, a free mean would drift onto the noise.
    lowest_mean, widest = (scale.matching.mean + scale.unrelated.mean) / 2, 1.2 * scale.matching.deviation
    for _ in range(_ROUNDS):
        curve, counts = _expectation(
            cosines, grid, [matching.log_density(grid), unrelated], counts, matching.mean
        )
        mean, deviation = Gaussian.fit(cosines, curve(cosines), prior=scale.matching)
        matching = Gaussian(max(mean, lowest_mean), min(deviation, widest))
    return curve


def _fit_against(margins: np.ndarray, nulls: list[Null]) -> Curve:
    everything = np.concatenate([margins, *(null.margins for null in nulls)])
    grid = np.linspace(everything.min(), everything.max(), _GRID_POINTS)
    # Start from the pairs that no null explains, or the matching component could settle on the noise.
    match = (margins >= max(np.quantile(null.margins, 0.75) for null in nulls)) + 1e-9
    counts = np.array([match.sum(), *[(match < 0.5).sum() / len(nulls)] * len(nulls)])
    narrowest = _LEAST_WIDTH * min(float(null.margins.std()) for null in nulls)
    for _ in range(_ROUNDS):
        mean, deviation = Gaussian.fit(margins, match)
        matching = Gaussian(mean, max(deviation, narrowest))
        densities = [
            matching.log_density(grid, _MARGIN_SKEW),
            *(_log_density(null, match, grid) for null in nulls),
        ]
        curve, counts = _expectation(margins, grid, densities, counts, matching.mean)
        match = curve(margins) + 1e-9
    return curve


def _expectation(
    scores: np.ndarray, grid: np.ndarray, log_densities: list[np.ndarray], counts: np.ndarray, centre: float
) -> tuple[Curve, np.ndarray]:
    """One E-step: the curve, and how many pairs it puts in each component. Matching pairs come first."""
    prior = [_PRIOR_MATCHES, *[_PRIOR_OF_EACH_NULL] * (len(counts) - 1)]
    posterior = softmax(np.array(log_densities) + np.log(counts + prior)[:, None], axis=0)
    # Two Gaussians cross again far out, but a higher score must never make a match less likely.
    match, middle = posterior[0].copy(), min(int(np.searchsorted(grid, centre)), len(grid) - 1)
    match[middle::-1] = np.minimum.accumulate(match[middle::-1])
    match[middle:] = np.maximum.accumulate(match[middle:])
    kinds = softmax(np.array(log_densities[1:]) + np.log(counts + prior)[1:, None], axis=0)
    bins = np.searchsorted((grid[1:] + grid[:-1]) / 2, scores)
    histogram = np.bincount(bins, minlength=len(grid))
    return Curve(grid, match), np.vstack([match, (1 - match) * kinds]) @ histogram


def _log_density(null: Null, match: np.ndarray, grid: np.ndarray) -> np.ndarray:
    weights, step = match[null.sources], grid[1] - grid[0]
    mass = np.bincount(np.rint((null.margins - grid[0]) / step).astype(int), weights, len(grid))
    bandwidth = Gaussian.fit(null.margins, weights).deviation * max(1, match.sum()) ** -0.2 / 2
    smooth = gaussian_filter1d(mass / mass.sum(), bandwidth / step, mode="constant", truncate=6)
    # The floor keeps a score far below every sample of the null from counting as a match.
    floor = np.where(grid < np.median(null.margins), 1e-5, 1e-15)
    return np.log((smooth + floor) / step)


def _is_exceeded(null: Null, margins: np.ndarray) -> bool:
    """Whether clearly more real pairs lie in the null's upper tail than would if all of them were wrong."""
    if len(null.margins) == 0:
        return False
    excess = (margins > np.quantile(null.margins, 1 - _NULL_TAIL) + 1e-6).mean() - _NULL_TAIL
    return bool(excess > _LEAST_EXCESS_OVER_TAIL + 3 * np.sqrt(_NULL_TAIL / len(margins)))


def _separation(margins: np.ndarray, null: Null, match: np.ndarray) -> float:
    right, wrong = Gaussian.fit(margins, match + 1e-9), Gaussian.fit(null.margins, match[null.sources] + 1e-9)
    return float((right.mean - wrong.mean) / np.sqrt((right.deviation**2 + wrong.deviation**2) / 2))
