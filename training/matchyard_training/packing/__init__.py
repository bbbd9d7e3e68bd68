"""Packs a network into one source file for CodinGame."""
