"""Metrics, thresholds, calibration and intervals, on arrays."""
