"""The one training loop, its checkpoints, and the folder that a trained model is saved as."""

from seensaid.training.folder import ModelFolder, SavedModel
from seensaid.training.inputs import Standardiser, Visual, VisualSource
from seensaid.training.loop import fit, seeded
from seensaid.training.task import Epoch, Schedule, Task

__all__ = [
    "Epoch",
    "ModelFolder",
    "SavedModel",
    "Schedule",
    "Standardiser",
    "Task",
    "Visual",
    "VisualSource",
    "fit",
    "seeded",
]
