"""Builds, confines and plays bots."""
