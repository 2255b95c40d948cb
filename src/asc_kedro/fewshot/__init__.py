"""INC: classifying slides by retrieval from a gallery of tiles, and its baselines."""
