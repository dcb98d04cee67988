"""The test suite. Shared code is in `tests.support`: no test imports a test."""
