"""Fitting and applying models from Python, without Kedro. Nothing here changes the caller's process."""

from asc_kedro.api.classifier import SlideClassifier
from asc_kedro.api.prediction import predict

__all__ = ["SlideClassifier", "predict"]
