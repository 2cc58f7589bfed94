"""The training methods, by name. Each works with every architecture."""

from seensaid.captioner.methods.nic import Nic
from seensaid.captioner.methods.plain import Plain
from seensaid.captioner.methods.robust import Robust

METHODS: dict[str, type[Plain]] = {"robust": Robust, "plain": Plain, "nic": Nic}
