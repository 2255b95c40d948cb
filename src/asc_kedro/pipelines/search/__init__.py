"""The search for bounds, and the winner on fresh seeds."""
