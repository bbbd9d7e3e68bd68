"""Halite III, by Two Sigma (2018), as its official engine 1.2.2 plays it."""
