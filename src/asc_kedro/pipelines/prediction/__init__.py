"""From a saved model and new slides to scores and heatmaps."""
