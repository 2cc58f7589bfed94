"""Taggers that tell what is seen in an image from what is said about it."""

from seensaid.tagger.model import Tagger, TaggerSettings
from seensaid.tagger.paper import PaperTagger
from seensaid.tagger.robust import RobustTagger


def build_tagger(settings: TaggerSettings) -> Tagger:
    return RobustTagger(settings) if settings.method == "robust" else PaperTagger(settings)
