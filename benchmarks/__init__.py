"""Measurements for the docs. Run one from the checkout, as in `python -m benchmarks.svms`."""
