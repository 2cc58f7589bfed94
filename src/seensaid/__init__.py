"""Find wrong captions in image-text data, and train models that resist them.

The names in `__all__` are the public API; every module is private. They load on first use, so that
importing the package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seensaid.base.errors import InputError

if TYPE_CHECKING:
    pass

_MODULES: dict[str, str] = {}

__all__ = ["InputError"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'seensaid' has no attribute {name!r}")
    return getattr(import_module(f"seensaid.{_MODULES[name]}"), name)
