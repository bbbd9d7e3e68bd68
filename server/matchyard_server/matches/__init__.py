"""Stored results and replays."""
