"""Leagues, and who may see them."""
