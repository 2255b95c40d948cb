"""The final model: blending, saving, loading and predicting."""
