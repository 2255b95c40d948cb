"""The optical densities of stains in red, green and blue (Ruifrok and Johnston, 2001)."""

import numpy as np

STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Haematoxylin, eosin and DAB."""
