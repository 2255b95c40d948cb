"""From tiles to bags."""
