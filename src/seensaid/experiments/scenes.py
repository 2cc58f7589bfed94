"""Drawn scenes whose truth is known, with captions that leave out the obvious as people's do."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"red": "#d92626", "blue": "#2247d6", "purple": "#8a2be2", "white": "#fafafa", "black": "#1a1a1a"}
SUN = "sun"

_SIDE = 224
_OVERSAMPLING = 2
_SUNNY = 0.5
# The sun is worth a mention when little else is there, and seldom otherwise.
_SUN_SAID = {1: 0.6, 2: 0.05}


class _Pen:
    """Draws in a unit square that is placed somewhere on the picture."""

    def __init__(self, draw: ImageDraw.ImageDraw, left: float, top: float, size: float) -> None:
        self._draw, self._corner, self._size = draw, (left, top), size

    def shape(self, colour: str, *points: float) -> None:
        self._draw.polygon(self._placed(points), fill=colour, outline="#333333", width=3)

    def box(self, colour: str, left: float, top: float, right: float, bottom: float) -> None:
        self.shape(colour, left, top, right, top, right, bottom, left, bottom)

    def oval(self, colour: str, *bounds: float) -> None:
        self._draw.ellipse(self._placed(bounds), fill=colour, outline="#333333", width=3)

    def line(self, colour: str, *points: float) -> None:
        self._draw.line(self._placed(points), fill=colour, width=6)

    def _placed(self, points: tuple[float, ...]) -> list[float]:
        scale = _SIDE * _OVERSAMPLING
        return [scale * (self._corner[n % 2] + self._size * value) for n, value in enumerate(points)]


def _house(pen: _Pen, colour: str) -> None:
    pen.box(colour, 0.1, 0.45, 0.9, 1)
    pen.shape(colour, 0, 0.45, 0.5, 0.05, 1, 0.45)
    pen.box("#8b5a2b", 0.22, 0.65, 0.44, 1)
    pen.box("#cfeaff", 0.57, 0.58, 0.8, 0.8)


def _car(pen: _Pen, colour: str) -> None:
    pen.shape(colour, 0, 0.88, 0, 0.66, 0.18, 0.62, 0.3, 0.42, 0.66, 0.42, 0.8, 0.62, 1, 0.68, 1, 0.88)
    pen.shape("#cfeaff", 0.26, 0.61, 0.34, 0.47, 0.63, 0.47, 0.72, 0.61)
    for left in (0.12, 0.66):
        pen.oval("#222222", left, 0.77, left + 0.23, 1)
        pen.oval("#cccccc", left + 0.07, 0.84, left + 0.16, 0.93)


def _balloon(pen: _Pen, colour: str) -> None:
    pen.line("#555555", 0.5, 0.5, 0.46, 0.7, 0.54, 0.85, 0.5, 1)
    pen.shape(colour, 0.5, 0.48, 0.44, 0.58, 0.56, 0.58)
    pen.oval(colour, 0.24, -0.1, 0.76, 0.52)


def _umbrella(pen: _Pen, colour: str) -> None:
    pen.line("#444444", 0.5, 0, 0.5, 0.92, 0.45, 1, 0.37, 0.98, 0.35, 0.9)
    canopy = [
        (0.5 - 0.5 * math.cos(angle), 0.48 - 0.42 * math.sin(angle)) for angle in np.linspace(0, math.pi, 15)
    ]
    hem = [(1 - n / 8, 0.48 - 0.06 * (n % 2)) for n in range(1, 8)]
    pen.shape(colour, *(value for point in canopy + hem for value in point))


def _flower(pen: _Pen, colour: str) -> None:
    pen.line("#1c6b24", 0.5, 0.4, 0.5, 1)
    pen.oval("#2e9e3a", 0.5, 0.7, 0.78, 0.82)
    for angle in np.arange(6) * math.pi / 3:
        x, y = 0.5 + 0.2 * math.cos(angle), 0.32 + 0.2 * math.sin(angle)
        pen.oval(colour, x - 0.12, y - 0.12, x + 0.12, y + 0.12)
    pen.oval("#f5c518", 0.4, 0.22, 0.6, 0.42)


def _flag(pen: _Pen, colour: str) -> None:
    pen.line("#555555", 0.15, 0, 0.15, 1)
    pen.shape(
        colour, 0.15, 0.04, 0.4, 0, 0.65, 0.09, 0.92, 0.04, 0.92, 0.46, 0.65, 0.51, 0.4, 0.42, 0.15, 0.46
    )


def _sun(pen: _Pen) -> None:
    for angle in np.arange(10) * math.pi / 5:
        pen.line("#ffc400", 0.5, 0.5, 0.5 + 0.5 * math.cos(angle), 0.5 + 0.5 * math.sin(angle))
    pen.oval("#ffd91a", 0.22, 0.22, 0.78, 0.78)


THINGS: dict[str, Callable[[_Pen, str], None]] = {
    "house": _house,
    "car": _car,
    "balloon": _balloon,
    "umbrella": _umbrella,
    "flower": _flower,
    "flag": _flag,
}


@dataclass(frozen=True)
class Scene:
    things: list[tuple[str, str]]
    """Colours and names, from left to right."""
    has_sun: bool

    @classmethod
    def random(cls, rng: np.random.Generator) -> Scene:
        names = rng.choice(list(THINGS), size=1 if rng.random() < 0.3 else 2, replace=False)
        return cls([(str(rng.choice(list(COLOURS))), str(name)) for name in names], rng.random() < _SUNNY)

    def caption(self, rng: np.random.Generator) -> str:
        named = " and ".join(f"a {colour} {name}" for colour, name in self.things)
        says_sun = self.has_sun and rng.random() < _SUN_SAID[len(self.things)]
        return named + f" under the {SUN}" * says_sun

    def is_described_by(self, caption: str) -> bool:
        """Whether a caption names just these things in their colours, and no sun that is not there."""
        named, _, sun = caption.partition(" under the ")
        things = sorted(f"a {colour} {name}" for colour, name in self.things)
        return sorted(named.split(" and ")) == things and sun in ("", SUN * self.has_sun)

    def draw(self, rng: np.random.Generator) -> Image.Image:
        side = _SIDE * _OVERSAMPLING
        sky, grass = (
            tuple((np.array(base) + rng.integers(-15, 15, 3)).tolist())
            for base in ((165, 210, 238), (110, 185, 95))
        )
        image = Image.new("RGB", (side, side), sky)
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, side * rng.uniform(0.62, 0.75), side, side), fill=grass)
        if self.has_sun:
            _sun(_Pen(draw, rng.uniform(0.02, 0.7), rng.uniform(0.01, 0.06), 0.28))
        for place, (colour, name) in enumerate(self.things):
            size = rng.uniform(0.38, 0.45)
            left = (place + rng.uniform(0.03, 0.97 - size * len(self.things))) / len(self.things)
            THINGS[name](_Pen(draw, left, rng.uniform(0.84, 0.95) - size, size), COLOURS[colour])
        return image.reduce(_OVERSAMPLING)
