"""Scores meet test labels, and the report is published."""
