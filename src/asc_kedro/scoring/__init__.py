"""What all methods share: how a classifier scores a slide, and how its fits are stored."""
