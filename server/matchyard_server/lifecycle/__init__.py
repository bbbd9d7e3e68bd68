"""Beginnings and ends that touch many features: creating, forking, retiring and deleting."""
