"""Training environments, over the same loop, rules and features as rated matches."""
