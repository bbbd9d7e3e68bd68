"""Training environments, the trainer, the tuner and the packer."""
