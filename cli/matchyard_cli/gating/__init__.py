"""What `matchyard gate` does between its flags and its exit code."""
