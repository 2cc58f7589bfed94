"""Taggers that tell what is seen in an image from what is said about it."""

from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.paper import PaperTagger
from seensaid.tagger.robust import RobustTagger
from seensaid.tagger.size import SizeTagger


def build_tagger(settings: TaggerSettings) -> Tagger:
    if settings.method == "robust":
        return RobustTagger(settings)
    return SizeTagger(settings) if settings.relevance == "size" else PaperTagger(settings)
