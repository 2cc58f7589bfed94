"""The captioner architectures, by name. Each has every size."""

from seensaid.captioner.architectures.base import Architecture, Memory, Shape, State
from seensaid.captioner.architectures.lstm import Lstm
from seensaid.captioner.architectures.puret import PureT

ARCHITECTURES: dict[str, type[Architecture]] = {"puret": PureT, "lstm": Lstm}
SIZES = ("tiny", "small", "paper")

__all__ = ["ARCHITECTURES", "SIZES", "Architecture", "Memory", "Shape", "State"]
