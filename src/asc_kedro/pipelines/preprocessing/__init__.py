"""From the slide table to tiles and folds."""
