"""The MIL classifiers that need no search."""
