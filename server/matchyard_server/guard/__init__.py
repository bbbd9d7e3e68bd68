"""Findings, picks and training opponents, on top of `matchyard.stats.guard`."""
