"""Uploads, their versions and their builds."""
