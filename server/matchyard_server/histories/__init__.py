"""Importing results from other tools, and exporting them."""
