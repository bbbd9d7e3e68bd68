"""Takes in bots, checkpoints and runtimes within their owners' quotas, and has them built."""
