"""Built-in bots, their parameter spaces, and starter bots."""
