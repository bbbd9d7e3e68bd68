"""Users, tokens and quotas."""
