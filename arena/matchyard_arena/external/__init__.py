"""Referees that are not built in: other tools' play commands, and CodinGame SDK games."""
