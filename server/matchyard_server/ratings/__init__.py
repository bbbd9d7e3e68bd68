"""Fits ratings, and publishes them as snapshots."""
