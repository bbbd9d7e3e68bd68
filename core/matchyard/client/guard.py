"""Calls about guard."""

from matchyard.client.connection import Connection


class GuardCalls(Connection):
    pass
