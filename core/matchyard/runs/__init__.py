"""A training run as its trainer sees it: checkpoints go to a league, and ratings and a verdict come back."""
