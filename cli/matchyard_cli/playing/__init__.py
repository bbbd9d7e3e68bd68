"""Matches on this machine, with no server."""
