"""Self-supervised training of an encoder: one loop, and an objective for each method."""
