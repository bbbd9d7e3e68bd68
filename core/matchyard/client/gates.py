"""Calls about gates."""

from matchyard.client.connection import Connection


class GateCalls(Connection):
    pass
