"""Measurements against peers and baselines. Run one with `python -m benchmarks.NAME`."""
