"""Chooses the rated games, and decides who is placed."""
