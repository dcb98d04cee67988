"""Training of the glyph classifier that the photo pipeline uses."""
