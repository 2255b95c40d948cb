"""What the viewer's test slides hold."""

from tests.slides.scenes import scene

MARKUP = '=<img src=x onerror="document.title=1">&"\'/../é'
OFFSET, HOT = (701, 333), (256, 128)
PIXELS = scene()
"""Tissue, in which the tile at HOT alone has almost no green."""
PIXELS[128:256, 256:384, 1] = 0
