"""Ratings, matchmaking, gates and the guard. Arrays in, arrays out."""
