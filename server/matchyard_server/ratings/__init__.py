"""The background fit, leaderboards and ladder play."""
