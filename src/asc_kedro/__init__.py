"""Slide-level classifiers from a few dozen labelled whole-slide images."""

__version__ = "0.3.0"
