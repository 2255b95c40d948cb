"""Evaluation: the only place where scores meet test labels. Tables, figures and the page."""
