"""The REST API, the scheduler and the pages."""
