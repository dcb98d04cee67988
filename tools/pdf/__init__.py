"""Conversion of the built site to one PDF, for `python -m tools.pdf`."""
