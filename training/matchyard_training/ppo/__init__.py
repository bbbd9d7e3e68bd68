"""Recurrent PPO for Seabed. This is the only part of Matchyard that needs torch."""
