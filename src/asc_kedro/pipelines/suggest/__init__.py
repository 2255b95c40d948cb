"""Which slides to label next, from no labels or from some."""
