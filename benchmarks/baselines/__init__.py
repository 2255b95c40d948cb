"""The textbook version of each piece of work, not slowed on purpose."""
