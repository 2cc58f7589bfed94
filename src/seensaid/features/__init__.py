"""Frozen backbones, and the cache that lets each image and text be encoded once."""

from seensaid.features.encoder import Encoder, ImageFeatures
from seensaid.features.regions import Detector
from seensaid.features.signature import Signature
from seensaid.features.store import Rows

__all__ = ["Detector", "Encoder", "ImageFeatures", "Rows", "Signature"]
