"""Whole jobs, built from the public functions."""
