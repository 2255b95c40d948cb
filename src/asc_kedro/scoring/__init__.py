"""Fitting methods through the store, and the fits that it holds."""
