"""Each fold's tile encoder."""
