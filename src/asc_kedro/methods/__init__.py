"""What a method is, every method by name, and the linear ones. Nothing here needs the store."""
