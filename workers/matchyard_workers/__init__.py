"""Celery workers that build bots and play jobs."""
