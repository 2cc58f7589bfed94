"""Taggers that tell what is seen in an image from what is said about it."""
