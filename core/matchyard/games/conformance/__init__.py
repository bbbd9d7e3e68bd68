"""Checks that any game's tests can call. Each raises AssertionError with what went wrong, and where."""

from matchyard.games.conformance.contract import check_game
from matchyard.games.conformance.recordings import check_recording

__all__ = ["check_game", "check_recording"]
