"""One module per group of commands. Each has a Typer `app` and imports its work lazily."""
