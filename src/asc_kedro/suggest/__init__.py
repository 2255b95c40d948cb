"""Which slides to label next."""
