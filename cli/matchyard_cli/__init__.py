"""The matchyard command."""
