"""A typed client for the REST API."""
