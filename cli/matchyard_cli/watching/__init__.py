"""Uploads checkpoints as a trainer saves them."""
