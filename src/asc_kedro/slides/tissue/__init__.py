"""Telling tissue from glass, ink and dirt in a slide's overview, by colour and by texture."""
