"""Runs `matchyard tune`."""
