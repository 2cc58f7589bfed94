"""The training methods, by name. Each works with every architecture."""

from seensaid.captioner.methods.nic import Nic
from seensaid.captioner.methods.plain import Plain

METHODS: dict[str, type[Plain]] = {"plain": Plain, "nic": Nic}
