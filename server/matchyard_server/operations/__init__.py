"""Health, metrics, backups and checks of the machine."""
