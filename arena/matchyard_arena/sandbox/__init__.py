"""Starts untrusted commands confined. The way in is `client.Sandbox`."""
