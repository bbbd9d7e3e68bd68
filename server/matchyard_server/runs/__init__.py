"""Training runs: their hyperparameters, their parents, and what they trained against."""
