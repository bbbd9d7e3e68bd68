"""Gates: play a candidate until it has passed or failed its rules."""
