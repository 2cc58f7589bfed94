"""Vision-language models, in this process or behind a server: yes-or-no questions, and written captions."""

from seensaid.vlm.answers import CachedModel, Request
from seensaid.vlm.choice import ModelChoice
from seensaid.vlm.model import UnavailableError, VisionLanguageModel

__all__ = ["CachedModel", "ModelChoice", "Request", "UnavailableError", "VisionLanguageModel"]
