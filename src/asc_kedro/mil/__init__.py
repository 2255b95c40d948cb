"""Multiple-instance learning: poolings, and the trainer that steps a population in lockstep."""
