"""The built-in bots of Seabed Security."""
