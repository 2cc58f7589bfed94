"""Cross-entropy on pairs that were audited first."""

from seensaid.captioner.methods.plain import Plain


class Robust(Plain):
    """Each label counts as much as its pair and its word are trusted, and rejected captions are re-paired."""

    weighs_pairs = True
