"""Bags of tile embeddings: on disk, in memory, and interpolated."""
