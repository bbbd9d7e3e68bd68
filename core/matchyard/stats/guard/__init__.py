"""Warns of overfitting and collapse, says which games would settle a doubt, and picks a checkpoint."""
