"""Accuracy on cohorts that you supply."""
