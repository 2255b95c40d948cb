"""Opening slides, finding tissue, and reading tiles at a physical size."""
