"""The time and disk that the rest of a study will need, from short trials on this machine."""
