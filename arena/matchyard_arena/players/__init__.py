"""The five kinds of player, each behind `interface.Player`."""
