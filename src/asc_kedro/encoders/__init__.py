"""Tile encoders: loading, training and embedding."""
