"""From a slide table to slides, labels and folds."""
