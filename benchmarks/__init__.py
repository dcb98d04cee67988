"""Benchmarks: `make bench`. docs/speed.md has the results and the method."""
