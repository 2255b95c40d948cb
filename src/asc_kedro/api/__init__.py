"""Fitting and applying models from Python, without Kedro. Nothing here changes the caller's process."""

from asc_kedro.api.classifier import SlideClassifier
from asc_kedro.api.prediction import predict
from asc_kedro.api.regressor import SlideRegressor
from asc_kedro.api.survival import SlideSurvival

__all__ = ["SlideClassifier", "SlideRegressor", "SlideSurvival", "predict"]
