"""Tunes a bot's parameters, and measures what its features are worth."""
