"""Readers for data files. The entry point is `dispatch.read`."""
