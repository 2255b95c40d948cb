"""Experiments on a study's bags, each ending in one table and one figure."""
