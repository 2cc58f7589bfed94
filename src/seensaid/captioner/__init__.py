"""Captioners: architectures, training methods and decoding."""
