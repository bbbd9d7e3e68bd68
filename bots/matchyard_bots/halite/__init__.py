"""Built-in and starter bots for Halite III."""
