"""Runs a server and its workers as child processes, and keeps them running."""
