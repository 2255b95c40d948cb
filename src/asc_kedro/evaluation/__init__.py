"""Joining scores to labels, and every figure that follows from the two."""
