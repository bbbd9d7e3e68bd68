"""Beginnings and ends that touch many features: creating and forking leagues."""
