"""Find wrong captions in image-text data, and train models that resist them.

The names in `__all__` are the public API; every module is private. They load on first use, so that
importing the package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seensaid.base.errors import InputError

if TYPE_CHECKING:
    from seensaid.experiments.demonstration import demo
    from seensaid.experiments.reproduction import reproduce
    from seensaid.review import Audit
    from seensaid.workflows.auditing import audit
    from seensaid.workflows.caching import cache
    from seensaid.workflows.captioner_training import train_captioner
    from seensaid.workflows.cleaning import clean
    from seensaid.workflows.corruption import corrupt
    from seensaid.workflows.evaluation import evaluate
    from seensaid.workflows.inspection import inspect
    from seensaid.workflows.prediction import caption, tag
    from seensaid.workflows.scoring import score
    from seensaid.workflows.tagger_training import train_tagger

_MODULES = {
    "Audit": "review",
    "audit": "workflows.auditing",
    "clean": "workflows.cleaning",
    "cache": "workflows.caching",
    "caption": "workflows.prediction",
    "corrupt": "workflows.corruption",
    "demo": "experiments.demonstration",
    "evaluate": "workflows.evaluation",
    "inspect": "workflows.inspection",
    "reproduce": "experiments.reproduction",
    "score": "workflows.scoring",
    "tag": "workflows.prediction",
    "train_captioner": "workflows.captioner_training",
    "train_tagger": "workflows.tagger_training",
}

__all__ = [
    "Audit",
    "InputError",
    "audit",
    "cache",
    "caption",
    "clean",
    "corrupt",
    "demo",
    "evaluate",
    "inspect",
    "reproduce",
    "score",
    "tag",
    "train_captioner",
    "train_tagger",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'seensaid' has no attribute {name!r}")
    return getattr(import_module(f"seensaid.{_MODULES[name]}"), name)
