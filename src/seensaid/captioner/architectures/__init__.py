"""The captioner architectures, by name. Each has every size."""

from collections.abc import Callable

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.puret import PureT

ARCHITECTURES: dict[str, Callable[[Shape, str], Architecture]] = {"puret": PureT}
SIZES = ("tiny", "small", "paper")

__all__ = ["ARCHITECTURES", "SIZES", "Architecture", "Memory", "Shape", "State"]
