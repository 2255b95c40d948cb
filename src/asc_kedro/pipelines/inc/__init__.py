"""Classifying by retrieval, with no training."""
