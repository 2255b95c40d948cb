"""From an annotation file to lesions, and from lesions to tile labels."""
